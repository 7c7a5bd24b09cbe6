#pragma once

#include <memory>

#include "backend/hosted.h"

namespace portico {

/// Runs each instance in a Python process, watched by a thread of its own. It installs no signal handler.
/// The property "patience" is the seconds that a worker has to close, or to finish work that nobody waits for.
auto make_python_engine() -> std::unique_ptr<HostedEngine>;

}  // namespace portico
