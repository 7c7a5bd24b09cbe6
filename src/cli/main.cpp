#include <array>
#include <exception>
#include <utility>
#include <variant>

#include <absl/log/globals.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "base/log.h"
#include "cli/arguments.h"

namespace {

void write_log(portico::log::Level level, std::string_view line) {
  constexpr std::array levels{spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  spdlog::log(levels.at(std::to_underlying(level)), line);
}

void log_to_standard_error() {
  spdlog::set_default_logger(spdlog::stderr_color_mt("portico"));
  spdlog::set_pattern("%Y-%m-%d %T.%e %^%l%$: %v");
  portico::log::set_writer(write_log);
  // protobuf would otherwise write a line for each malformed message that a client sends.
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
}

}  // namespace

auto main(int argc, char** argv) -> int try {
  const auto command = portico::cli::parse_arguments(argc, argv);
  if (!command) return command.error();
  log_to_standard_error();
  return std::visit([](const auto& chosen) { return portico::cli::run(chosen); }, *command);
} catch (const std::exception& error) {
  spdlog::error(std::string_view{error.what()});
  return 1;
}
