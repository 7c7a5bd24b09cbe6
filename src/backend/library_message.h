#pragma once

#include <string>
#include <string_view>

namespace portico {

/// A library's message as one line of valid UTF-8 and of modest length. It may repeat text from a request or a file.
auto as_one_line(std::string_view message) -> std::string;

}  // namespace portico
