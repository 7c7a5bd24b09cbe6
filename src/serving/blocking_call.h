#pragma once

#include "backend/servable.h"
#include "serving/model_version.h"

namespace portico {

/// As `ModelVersion::submit`, but waits for the one answer, so never call it on a thread of the server's.
/// A request that is quicker than a hand-off runs on the calling thread.
auto call_and_wait(const ModelVersion& model, Request request) -> Result<Response>;

}  // namespace portico
