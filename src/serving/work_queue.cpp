#include "serving/work_queue.h"

#include <utility>
#include <vector>

namespace portico {

WorkQueue::WorkQueue(const QueueResources& resources, BatchLimits limits, Serve serve)
    : resources_{resources}, limits_{limits}, serve_{std::move(serve)} {}

void WorkQueue::push(Job job) {
  const std::size_t capacity = resources_.max_queue;
  std::unique_lock lock{mutex_};
  std::vector<Job> abandoned = jobs_.size() < capacity ? std::vector<Job>{} : jobs_.take_abandoned();
  if (jobs_.size() >= capacity) {
    lock.unlock();
    job.end(fail(Errc::unavailable, "{} requests are waiting already; try again or raise --max-queue", capacity));
    return;
  }
  expire_by(job.request.deadline);
  jobs_.push(std::move(job));
  const bool needs_worker = workers_called_ < resources_.concurrency;
  if (needs_worker) ++workers_called_;
  lock.unlock();

  if (needs_worker) call_worker();
  for (Job& stale : abandoned) stale.end_if_abandoned();
}

/// Call it with the lock held.
void WorkQueue::expire_by(TimePoint deadline) {
  if (deadline >= next_expiry_) return;
  next_expiry_ = deadline;
  resources_.alarms.set(this, deadline, [queue = weak_from_this()] {
    if (const auto self = queue.lock()) self->expire();
  });
}

void WorkQueue::expire() {
  std::unique_lock lock{mutex_};
  std::vector<Job> abandoned = jobs_.take_abandoned();
  next_expiry_ = never;
  expire_by(jobs_.earliest_deadline());
  lock.unlock();
  for (Job& stale : abandoned) stale.end_if_abandoned();
}

void WorkQueue::call_worker() {
  resources_.workers.post([self = shared_from_this()] { self->serve_next_batch(); });
}

void WorkQueue::serve_next_batch() {
  std::unique_lock lock{mutex_};
  std::vector<Job> batch = jobs_.take_batch(limits_);
  lock.unlock();
  serve_(batch);

  lock.lock();
  if (jobs_.empty()) {
    --workers_called_;
    return;
  }
  lock.unlock();
  call_worker();  // From the back of the pool's line.
}

}  // namespace portico
