#pragma once

#include <memory>

#include "backend/servable.h"

namespace portico {

/// A valid request that waits for a replica. It must be ended exactly once.
struct Job {
  Request request;
  std::unique_ptr<Sink> sink;

  /// Whether its caller has left or its deadline has passed.
  auto is_abandoned() const -> bool;

  /// Ends it if it is abandoned, and says whether it did.
  auto end_if_abandoned() -> bool;

  void end(Result<Response> outcome);
};

}  // namespace portico
