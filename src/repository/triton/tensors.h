#pragma once

// What a config says of tensors: their types and shapes, their labels, and those to warm up with.

#include <filesystem>

#include "base/result.h"
#include "repository/triton/config_file.h"
#include "serving/model_spec.h"

namespace portico::triton {

/// With `auto_complete`, what the config leaves out is the model's own.
auto read_interface(const Config& config, bool auto_complete) -> Result<DeclaredInterface>;

/// Whether the config leaves it to the model to say if axis 0 holds rows.
auto leaves_rows_open(const Config& config) -> bool;

auto read_label_files(const Config& config, const std::filesystem::path& model_folder, ModelSpec& spec) -> Result<void>;
auto read_warm_ups(const Config& config, const std::filesystem::path& model_folder, ModelSpec& spec) -> Result<void>;

}  // namespace portico::triton
