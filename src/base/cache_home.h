#pragma once

#include <filesystem>
#include <optional>

namespace portico {

/// Where the program keeps what it can fetch or make again. There is none for a user with no home.
auto cache_home() -> std::optional<std::filesystem::path>;

}  // namespace portico
