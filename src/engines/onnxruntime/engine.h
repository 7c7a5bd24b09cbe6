#pragma once

#include <memory>

#include "backend/engine.h"

namespace portico {

/// Runs ONNX and ONNX-ML models on the CPU or, if the library was built for it, with CUDA.
auto make_onnxruntime_engine() -> std::unique_ptr<Engine>;

}  // namespace portico
