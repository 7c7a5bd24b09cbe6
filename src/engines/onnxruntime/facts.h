#pragma once

#include "backend/engine.h"
#include "schemas/onnx.pb.h"

namespace portico::ort {

/// For a model that ONNX Runtime has loaded.
auto examine(const onnx::Model& model, const Signature& signature) -> GraphFacts;

}  // namespace portico::ort
