#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "serving/batching.h"
#include "serving/probation.h"
#include "serving/runner.h"
#include "serving/stage.h"
#include "serving/work_queue.h"

namespace portico {

/// The largest shape of each input, in the signature's order, at which a run is quicker than a hand-off to a worker.
using QuickShapes = std::vector<Shape>;

struct SchedulePolicy {
  QueuePolicy queue;
  QuickShapes quick_shapes;  ///< Empty if every request goes to a worker.
  Duration longest_quick_run = std::chrono::milliseconds{2};
  bool loops_take_turns = false;       ///< Runs on callers' threads count against the queue's concurrency too.
  std::optional<Probation> probation;  ///< Set if batches have yet to prove themselves.
};

/// Serves a native model. Quick requests from an event loop are gathered over its turn and run on its own thread.
/// Those of a caller who waits run at once, on its thread. The rest wait for a worker.
// NOLINTNEXTLINE(misc-multiple-inheritance): the second base is only a mixin.
class Scheduler final : public Stage, public std::enable_shared_from_this<Scheduler> {
 public:
  Scheduler(std::shared_ptr<Runner> runner, SchedulePolicy policy, const QueueResources& resources);

  auto signature() const -> const Signature& override { return runner_->network().signature(); }
  void accept(Job&& job) override;
  auto check_room() -> Result<void> override { return queue_->check_room(); }

 private:
  auto is_quick(const Request& request) const -> bool;
  void run_for_caller(Job& job);
  void gather_on_loop(Job&& job);
  void serve_after_turn(Executor& loop);
  void serve_gathered(TimePoint& now);
  auto run_on_loop(std::span<Job> jobs, TimePoint& now) -> std::span<Job>;

  std::shared_ptr<Runner> runner_;
  SchedulePolicy policy_;
  BatchLimits quick_batch_;
  std::shared_ptr<WorkQueue> queue_;
  std::atomic<TimePoint> demoted_until_;
};

}  // namespace portico
