#pragma once

// Whether large rows should share runs is found out under load. Trials at load would make every start slow, and keep a
// batch's memory, for a model that may never have a queue.

#include <cstddef>
#include <functional>
#include <memory>

#include "serving/runner.h"
#include "serving/work_queue.h"

namespace portico {

struct Probation {
  /// How often each way is timed. Most of so many pairs agree even on a machine whose speed drifts.
  static constexpr std::size_t pairs = 15;

  /// Asked once, before any requests share a run. It gives the reason, a literal, if they must not.
  std::function<const char*()> object_to_rows;

  std::function<void(const char* reason)> on_veto;  ///< Called at most once, with a literal.
  std::function<TimePoint()> now = Clock::now;
};

/// A queue whose first batches take turns to run together and one request at a time. It stops batching unless together
/// is clearly quicker.
auto make_probationary_queue(std::shared_ptr<Runner> runner, Probation probation, QueuePolicy policy,
                             const QueueResources& resources) -> std::shared_ptr<WorkQueue>;

}  // namespace portico
