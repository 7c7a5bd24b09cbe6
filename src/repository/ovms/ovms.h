#pragma once

// OpenVINO Model Server's config.json.

#include <filesystem>
#include <vector>

#include "rollout/source.h"

namespace portico::ovms {

/// Whether a source with this path means such a file.
auto is_config(const std::filesystem::path& path) -> bool;

auto list_config(const std::filesystem::path& path) -> Result<std::vector<ModelEntry>>;

}  // namespace portico::ovms
