#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "backend/engine.h"

namespace portico {

/// Runs OpenVINO IR, Paddle, TensorFlow, TFLite and ONNX models. Given a folder, it keeps compiled models there.
auto make_openvino_engine(const std::optional<std::filesystem::path>& compile_cache = {}) -> std::unique_ptr<Engine>;

}  // namespace portico
