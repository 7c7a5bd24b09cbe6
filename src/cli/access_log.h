#pragma once

#include "transport/observer.h"

namespace portico::cli {

/// Logs on a thread of its own, which ends with the last copy. If the log's reader falls far behind, lines are dropped
/// and counted, so that it never holds up a request.
auto start_access_log() -> transport::AccessLog;

}  // namespace portico::cli
