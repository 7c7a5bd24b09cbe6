#include "base/cache_home.h"

#include <cstdlib>

namespace portico {
namespace {

auto folder_named_by(const char* variable) -> std::optional<std::filesystem::path> {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): Portico sets none.
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace

auto cache_home() -> std::optional<std::filesystem::path> {
  if (auto own = folder_named_by("PORTICO_CACHE")) return own;
  if (const auto all = folder_named_by("XDG_CACHE_HOME")) return *all / "portico";
  if (const auto home = folder_named_by("HOME")) return *home / ".cache/portico";
  return std::nullopt;
}

}  // namespace portico
