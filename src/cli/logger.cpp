#include "cli/logger.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <memory>
#include <utility>

#include <absl/strings/ascii.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "base/text.h"

namespace portico::cli {
namespace {

LogSettings chosen;  // Set before any other thread starts.

auto level_of(log::Level level) -> spdlog::level::level_enum {
  return std::array{spdlog::level::info, spdlog::level::warn, spdlog::level::err}.at(std::to_underlying(level));
}

void set_pattern(spdlog::logger& logger) {
  switch (chosen.format) {
    case LogFormat::text:
      logger.set_pattern("%Y-%m-%d %T.%e %^%l%$: %v");
      break;
    case LogFormat::text_in_utc:
      logger.set_pattern("%Y-%m-%dT%TZ %^%l%$: %v", spdlog::pattern_time_type::utc);
      break;
    case LogFormat::json:
      logger.set_pattern(R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l","message":%v})", spdlog::pattern_time_type::utc);
      break;
  }
}

void append_text(std::string& line, std::string_view text) {
  const auto is_plain = [](char letter) { return absl::ascii_isgraph(letter) && letter != '"' && letter != '='; };
  if (chosen.format == LogFormat::json) {
    append_json_string(line, as_utf8(text));
  } else if (std::ranges::all_of(text, is_plain)) {
    line += text;
  } else {
    std::format_to(std::back_inserter(line), "{:?}", text);
  }
}

void append_field(std::string& line, const LogField& field) {
  const auto* text = std::get_if<std::string_view>(&field.value);
  if (text && text->empty()) return;
  line += chosen.format == LogFormat::json ? std::format(R"(,"{}":)", field.name) : std::format(" {}=", field.name);
  if (text) {
    append_text(line, *text);
  } else if (const auto* count = std::get_if<std::size_t>(&field.value)) {
    line += std::to_string(*count);
  } else {
    line += std::format("{:.3f}", std::get<double>(field.value));
  }
}

auto begin_line(std::string_view message) -> std::string {
  if (chosen.format != LogFormat::json) return std::string{message};
  std::string line;
  append_text(line, message);
  return line;
}

}  // namespace

auto start_logging(const LogSettings& settings) -> Result<void> try {
  chosen = settings;
  const auto logger = spdlog::stderr_color_mt("portico");
  set_pattern(*logger);
  logger->flush_on(spdlog::level::info);
  spdlog::set_default_logger(logger);
  log::set_writer([](log::Level level, std::string_view message) {
    if (level >= chosen.least) spdlog::log(level_of(level), begin_line(message));
  });

  if (settings.file) {
    logger->sinks().push_back(std::make_shared<spdlog::sinks::basic_file_sink_mt>(*settings.file));
    set_pattern(*logger);
  }
  return {};
} catch (const spdlog::spdlog_ex& error) {
  return invalid("cannot write the log: {}", error.what());
}

void log_event(std::chrono::system_clock::time_point time, std::string_view message, std::span<const LogField> fields) {
  std::string line = begin_line(message);
  for (const LogField& field : fields) append_field(line, field);
  spdlog::default_logger_raw()->log(time, {}, spdlog::level::info, line);
}

}  // namespace portico::cli
