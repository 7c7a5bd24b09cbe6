#pragma once

// Triton's and FastDeploy's model repositories.

#include <filesystem>

#include "repository/model_file.h"
#include "repository/triton/layout.h"
#include "rollout/source.h"

namespace portico::triton {

/// Every folder in it is a model, with or without a config.
auto open_repository(const std::filesystem::path& repository, const Options& options) -> Source;

/// Whether the folder is that of a model with a config.pbtxt.
auto has_config(const Listing& folder) -> bool;

auto entry_of_folder(const std::filesystem::path& folder, const Options& options = {}) -> ModelEntry;

}  // namespace portico::triton
