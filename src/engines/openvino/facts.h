#pragma once

#include <openvino/core/model.hpp>

#include "backend/engine.h"

namespace portico::vino {

auto examine(const ov::Model& model, const Signature& signature) -> GraphFacts;

}  // namespace portico::vino
