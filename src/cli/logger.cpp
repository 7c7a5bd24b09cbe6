#include "cli/logger.h"

#include <array>
#include <memory>
#include <utility>

#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

namespace portico::cli {
namespace {

constexpr const char* pattern = "%Y-%m-%d %T.%e %^%l%$: %v";

auto level_of(log::Level level) -> spdlog::level::level_enum {
  return std::array{spdlog::level::info, spdlog::level::warn, spdlog::level::err}.at(std::to_underlying(level));
}

}  // namespace

auto start_logging(const LogSettings& settings) -> Result<void> try {
  const auto logger = spdlog::stderr_color_mt("portico");
  logger->set_pattern(pattern);
  logger->set_level(level_of(settings.least));
  logger->flush_on(spdlog::level::info);
  spdlog::set_default_logger(logger);
  log::set_writer([](log::Level level, std::string_view line) { spdlog::log(level_of(level), line); });

  if (settings.file) {
    logger->sinks().push_back(std::make_shared<spdlog::sinks::basic_file_sink_mt>(*settings.file));
    logger->set_pattern(pattern);
  }
  return {};
} catch (const spdlog::spdlog_ex& error) {
  return invalid("cannot write the log: {}", error.what());
}

}  // namespace portico::cli
