#pragma once

// Triton's and FastDeploy's model repositories.

#include <filesystem>
#include <vector>

#include "repository/model_file.h"
#include "repository/triton/layout.h"
#include "rollout/source.h"

namespace portico::triton {

/// Every folder in them is a model, with or without a config. A name that several have is served from none. That is a
/// refusal if `has_namespaces`, under which Triton would serve them all, and otherwise a mistake.
auto open_repositories(std::vector<std::filesystem::path> repositories, const Options& options = {},
                       bool has_namespaces = false) -> Source;

/// Whether the folder is that of a model with a config.pbtxt.
auto has_config(const Listing& folder) -> bool;

auto entry_of_folder(const std::filesystem::path& folder, const Options& options = {}) -> ModelEntry;

}  // namespace portico::triton
