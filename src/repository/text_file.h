#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/result.h"

namespace portico {

/// The text with no byte order mark, "\n" for every line ending, and no-break spaces made plain.
auto plain_text(std::string_view saved) -> std::string;

/// The `plain_text` of a UTF-8 file of up to `max_bytes`.
auto read_text_file(const std::filesystem::path& path, std::size_t max_bytes) -> Result<std::string>;

}  // namespace portico
