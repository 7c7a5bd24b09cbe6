#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "base/result.h"

namespace portico {

/// A UTF-8 file of up to `max_bytes`, with no byte order mark, "\n" for every line ending, and no-break spaces made
/// plain.
auto read_text_file(const std::filesystem::path& path, std::size_t max_bytes) -> Result<std::string>;

}  // namespace portico
