#pragma once

// JSON as the tree that YAML is read into, so that the same tables of keys apply and every error has its line.

#include <filesystem>
#include <string_view>

#include "base/result.h"
#include "repository/yaml.h"

namespace portico::ovms {

/// An error starts with its line.
auto parse_json_tree(std::string_view text) -> Result<yaml::Node>;

auto read_json_tree(const std::filesystem::path& path) -> Result<yaml::Node>;

/// For `transform_error`: "'PATH', line 3...".
auto in_file(const std::filesystem::path& path, const Error& error) -> Error;

}  // namespace portico::ovms
