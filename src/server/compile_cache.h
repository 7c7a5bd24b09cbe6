#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace portico {

/// What a user's value for `compile-cache` means.
inline auto compile_cache_named(std::string_view folder) -> std::optional<std::filesystem::path> {
  if (folder.empty() || folder == "off") return std::nullopt;
  return std::filesystem::absolute(folder);
}

}  // namespace portico
