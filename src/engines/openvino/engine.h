#pragma once

#include <memory>

#include "backend/engine.h"

namespace portico {

/// Runs OpenVINO IR, Paddle, TensorFlow, TFLite and ONNX models.
/// Its properties are OpenVINO's, and one more: with ANY_TENSOR_NAME, a tensor with several names goes by the one that
/// OpenVINO's `get_any_name` gives, as in programs that use the library directly.
auto make_openvino_engine() -> std::unique_ptr<Engine>;

}  // namespace portico
