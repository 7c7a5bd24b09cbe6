#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "base/alarm_clock.h"
#include "base/executor.h"
#include "serving/job_queue.h"

namespace portico {

/// What each of a model's queues may use.
struct QueueResources {
  Executor& workers;
  AlarmClock& alarms;
  unsigned concurrency = 1;  ///< Workers that may serve it at once.
  std::size_t max_queue = 1024;
};

/// A bounded queue, served by the shared workers. A free worker takes whatever is waiting, as one batch where it may,
/// and then gives other queues their turn. Callable from any thread.
class WorkQueue : public std::enable_shared_from_this<WorkQueue> {
 public:
  /// Ends or passes on every job that it is given.
  using Serve = std::function<void(std::span<Job>)>;

  WorkQueue(const QueueResources& resources, BatchLimits limits, Serve serve);

  /// Ends the job at once if the queue is full, and at its deadline if it is still waiting then.
  void push(Job job);

 private:
  void expire_by(TimePoint deadline);
  void expire();
  void call_worker();
  void serve_next_batch();

  QueueResources resources_;
  BatchLimits limits_;
  Serve serve_;

  std::mutex mutex_;
  JobQueue jobs_;
  TimePoint next_expiry_ = never;
  unsigned workers_called_ = 0;
};

}  // namespace portico
