#pragma once

#include <memory>

#include "backend/engine.h"

namespace portico {

/// Runs OpenVINO IR, Paddle, TensorFlow, TFLite and ONNX models.
auto make_openvino_engine() -> std::unique_ptr<Engine>;

}  // namespace portico
