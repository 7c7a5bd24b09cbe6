#pragma once

// Triton's and FastDeploy's model repositories.

#include <filesystem>

#include "repository/model_file.h"
#include "rollout/source.h"

namespace portico::triton {

/// Whether the folder is that of a model with a config.pbtxt.
auto has_config(const Listing& folder) -> bool;

auto entry_of_folder(const std::filesystem::path& folder) -> ModelEntry;

}  // namespace portico::triton
