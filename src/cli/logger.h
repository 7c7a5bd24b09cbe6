#pragma once

#include "base/result.h"
#include "cli/commands.h"

namespace portico::cli {

/// Sends the log to standard error. If the settings' file cannot be written, that still holds.
auto start_logging(const LogSettings& settings) -> Result<void>;

}  // namespace portico::cli
