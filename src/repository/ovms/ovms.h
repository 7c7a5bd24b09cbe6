#pragma once

// OpenVINO Model Server's config.json, and its flags for a single model.

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "rollout/source.h"

namespace portico::ovms {

/// Whether a source with this path means such a file, even one that is broken or half written.
auto is_config(const std::filesystem::path& path) -> bool;

/// A fault in one model's `config` is that model's alone.
auto list_config(const std::filesystem::path& path) -> Result<std::vector<ModelEntry>>;

/// The flags' values, by their names without dashes. An error names its flag.
auto entry_of_flags(const std::map<std::string, std::string>& flags) -> Result<ModelEntry>;

struct Monitoring {
  bool is_on = false;
  std::vector<std::string> families;
};

auto read_monitoring(const std::filesystem::path& path) -> Result<Monitoring>;

}  // namespace portico::ovms
