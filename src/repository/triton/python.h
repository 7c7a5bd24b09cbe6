#pragma once

// The backend python, whose models read their own configs.

#include <filesystem>

#include "repository/triton/config_file.h"
#include "repository/triton/layout.h"
#include "serving/model_spec.h"

namespace portico::triton {

inline constexpr std::string_view python_backend = "python";

/// Gives the model its completed config, which `spec.wire_config` must hold, and chooses its interpreter.
auto brief_python_model(const Config& config, const std::filesystem::path& model_folder, const Options& options,
                        ModelSpec& spec) -> Result<void>;

}  // namespace portico::triton
