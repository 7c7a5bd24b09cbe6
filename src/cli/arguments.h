#pragma once

#include <expected>
#include <variant>

#include "cli/commands.h"
#include "cli/measure_commands.h"
#include "cli/pull.h"

namespace portico::cli {

using Command = std::variant<ServeCommand, InspectCommand, InferCommand, BenchCommand, TuneCommand, PullCommand>;

/// The command to run, or the exit status once help, the version or a usage error has been printed.
auto parse_arguments(int argc, const char* const* argv) -> std::expected<Command, int>;

}  // namespace portico::cli
