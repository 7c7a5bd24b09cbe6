#pragma once

// Other servers' command lines, each read into the command that does the same here.

#include <expected>
#include <span>
#include <string>
#include <string_view>

#include "cli/commands.h"

namespace portico::cli {

/// The command, or the exit status once help, the version or a usage error has been printed.
using ParsedServe = std::expected<ServeCommand, int>;

// `program` is the peer's name, and `arguments` are those after it.
auto parse_ms_serving(std::string_view program, std::span<const std::string> arguments) -> ParsedServe;
auto parse_ovms(std::string_view program, std::span<const std::string> arguments) -> ParsedServe;
auto parse_tensorflow(std::string_view program, std::span<const std::string> arguments) -> ParsedServe;
auto parse_triton(std::string_view program, std::span<const std::string> arguments) -> ParsedServe;

}  // namespace portico::cli
