#pragma once

#include <string>
#include <string_view>

#include "ovms.h"

namespace portico::ovms_api {

/// Sends the process's Portico log to standard error and, unless `path` is empty, to the end of that file.
void start_log(OVMS_LogLevel least, const std::string& path);

void log(OVMS_LogLevel level, std::string_view line);

}  // namespace portico::ovms_api
