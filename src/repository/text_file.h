#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "base/result.h"

namespace portico {

/// A UTF-8 file of up to `max_bytes`, without its byte order mark, and with every line ending as "\n".
auto read_text_file(const std::filesystem::path& path, std::size_t max_bytes) -> Result<std::string>;

}  // namespace portico
