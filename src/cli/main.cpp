#include <cstdio>
#include <exception>
#include <variant>

#include <absl/log/globals.h>

#include "cli/arguments.h"

auto main(int argc, char** argv) -> int try {
  // protobuf would otherwise write a line for each malformed message that a client sends.
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  const auto command = portico::cli::parse_arguments(argc, argv);
  if (!command) return command.error();
  return std::visit([](const auto& chosen) { return portico::cli::run(chosen); }, *command);
} catch (const std::exception& error) {
  std::ignore = std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
