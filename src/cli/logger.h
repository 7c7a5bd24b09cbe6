#pragma once

#include <chrono>
#include <span>
#include <string_view>
#include <variant>

#include "base/result.h"
#include "cli/commands.h"

namespace portico::cli {

/// Sends the log to standard error. If the settings' file cannot be written, that still holds.
auto start_logging(const LogSettings& settings) -> Result<void>;

struct LogField {
  std::string_view name;
  std::variant<std::string_view, std::size_t, double> value;  ///< Text may be any bytes, and is left out if empty.
};

/// Writes one line, whatever the log's level.
void log_event(std::chrono::system_clock::time_point time, std::string_view message, std::span<const LogField> fields);

}  // namespace portico::cli
