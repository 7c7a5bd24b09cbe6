#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "rollout/source.h"

namespace portico {

struct SourceArgument {
  std::optional<std::string> name;
  std::string place;
  bool is_remote = false;
};

/// Splits `[NAME=]PLACE`. Whatever exists on this machine is a path, however it is spelled.
auto parse_source(std::string_view source) -> SourceArgument;

/// Opens `[NAME=]PLACE`: a model file, a model's folder, a folder of models, a config.json that lists models, or the
/// copy of a remote folder.
/// Nothing is read until it is listed, and a listing is never empty unless a config.json says so.
/// A relative path starts from `base`.
auto open_source(std::string_view source, const std::filesystem::path& base = {}) -> Source;

}  // namespace portico
