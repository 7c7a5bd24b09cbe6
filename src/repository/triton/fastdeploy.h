#pragma once

// The backend "fastdeploy": an ONNX or Paddle file, with its engine and shapes among the execution accelerators.

#include <filesystem>

#include "base/result.h"
#include "repository/triton/config_file.h"
#include "serving/model_spec.h"

namespace portico::triton {

auto configure_fastdeploy(const Config& config, ModelSpec& spec) -> Result<void>;

/// `path` is that of Paddle 2's file. An ONNX file beside it comes first, and Paddle 3's last.
auto open_fastdeploy(const std::filesystem::path& path, ModelSpec& spec) -> Result<void>;

}  // namespace portico::triton
