#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "backend/servable.h"
#include "base/executor.h"
#include "serving/batching.h"
#include "serving/job_queue.h"
#include "serving/runner.h"

namespace portico {

/// The largest shape of each input, in the signature's order, at which a run is quicker than a hand-off to a worker.
using QuickShapes = std::vector<Shape>;

struct SchedulePolicy {
  unsigned concurrency = 1;  ///< Workers that may serve this model at once.
  std::size_t max_queue = 1024;
  BatchLimits batch;
  QuickShapes quick_shapes;  ///< Empty if every request goes to a worker.
  Duration longest_quick_run = std::chrono::milliseconds{2};
};

/// Serves a native model. A free worker takes whatever is waiting, as one batch where it may, and then gives other
/// models their turn. Quick requests from an event loop are gathered over its turn and run on its own thread.
class Scheduler final : public Servable, public std::enable_shared_from_this<Scheduler> {
 public:
  Scheduler(std::unique_ptr<Runner> runner, SchedulePolicy policy, Executor& workers);

  auto signature() const -> const Signature& override { return runner_->network().signature(); }
  void submit(Request request, std::unique_ptr<Sink> sink) override;

 private:
  auto is_quick(const Request& request) const -> bool;
  void gather_on_loop(Job job);
  void run_on_loop(std::span<Job> jobs);

  void enqueue(Job job);
  void call_worker();
  void run_next_batch();

  std::unique_ptr<Runner> runner_;
  SchedulePolicy policy_;
  BatchLimits quick_batch_;
  Executor& workers_;
  std::atomic<TimePoint> demoted_until_;

  std::mutex mutex_;
  JobQueue queue_;
  unsigned workers_called_ = 0;
};

}  // namespace portico
