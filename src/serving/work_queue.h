#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "base/alarm_clock.h"
#include "base/byte_budget.h"
#include "base/executor.h"
#include "serving/job_queue.h"

namespace portico {

/// What each of a model's queues may use.
struct QueueResources {
  Executor& workers;
  AlarmClock& alarms;
  unsigned concurrency = 1;  ///< Workers that may serve it at once.
  std::size_t max_queue = 1024;
  std::stop_token stopping;            ///< From then on no batch waits to fill. Ask for it while the workers still run.
  const ByteBudget* budget = nullptr;  ///< If set, waiting inputs may hold only a share of it.
  std::shared_ptr<QueueDepth> depth = std::make_shared<QueueDepth>();
};

struct QueuePolicy {
  BatchLimits batch;
  BatchDelay delay;
  QueueSpec order;
  bool splits_among_workers = false;  ///< A batch takes only its worker's share of what waits, since it runs for long.
};

/// A bounded queue, served by the shared workers. A free worker takes one batch, and then gives other queues their
/// turn. A batch that waits to fill holds no worker. Callable from any thread.
class WorkQueue : public std::enable_shared_from_this<WorkQueue> {
 public:
  /// Ends or passes on every job that it is given.
  using Serve = std::function<void(std::span<Job>)>;

  WorkQueue(QueueResources resources, QueuePolicy policy, Serve serve);

  /// One that is served through `take` instead, by threads of its own.
  WorkQueue(QueueResources resources, QueuePolicy policy);

  /// Ends the job at once if the queue is full, and at its deadline or timeout if it is still waiting then.
  void push(Job&& job);

  /// Fails if the queue is too full for a job of any priority.
  auto check_room() -> Result<void>;

  /// From now on, each job is served alone.
  void stop_batching();

  /// Lets the caller stand in for one of the workers, if not all are busy, until it calls `end_turn`.
  auto try_begin_turn() -> bool;
  void end_turn();

  /// The batch that is due. If there is none, `taker` gets an empty task when there is, unless it withdraws first.
  auto take(Executor& taker) -> std::vector<Job>;
  void withdraw(Executor& taker);

  /// Returns the waiting jobs, and refuses new ones with `reason` until it is reopened.
  auto close(Error reason) -> std::vector<Job>;
  void reopen();
  auto check_open() -> Result<void>;

 private:
  using Lock = std::unique_lock<std::mutex>;

  // These need the lock.
  auto check_capacity() const -> Result<void>;
  auto weed(TimePoint now) -> std::vector<Job>;
  void watch_for_stops(Job& job);
  void review_by(TimePoint time);
  auto most_jobs_for_a_worker() const -> std::size_t;
  auto due_batch() -> std::optional<BatchLimits>;
  void unlock_and_call_worker(Lock& lock);

  void review();
  void serve_next_batch();

  QueueResources resources_;
  BatchDelay delay_;
  bool splits_among_workers_;
  Serve serve_;

  std::mutex mutex_;
  BatchLimits limits_;
  JobQueue waiting_;
  TimePoint next_review_ = never;
  std::size_t refusals_until_weeding_ = 0;
  unsigned turns_ = 0;  // Begun, or posted to the workers.
  std::vector<Executor*> idle_takers_;
  Result<void> is_open_;
  std::optional<std::stop_callback<Task>> on_stopping_;
};

}  // namespace portico
