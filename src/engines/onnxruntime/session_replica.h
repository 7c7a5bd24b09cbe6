#pragma once

#include <memory>

#include "backend/replica.h"
#include "engines/onnxruntime/session.h"

namespace portico::ort {

/// `session` must outlive the replica.
auto make_replica(Session& session) -> std::unique_ptr<Replica>;

}  // namespace portico::ort
