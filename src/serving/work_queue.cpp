#include "serving/work_queue.h"

#include <new>
#include <utility>
#include <variant>
#include <vector>

namespace portico {

WorkQueue::WorkQueue(QueueResources resources, QueuePolicy policy, Serve serve)
    : resources_{std::move(resources)},
      delay_{std::move(policy.delay)},
      splits_among_workers_{policy.splits_among_workers},
      serve_{std::move(serve)},
      limits_{policy.batch},
      waiting_{std::move(policy.order), resources_.max_queue, resources_.depth} {}

WorkQueue::WorkQueue(QueueResources resources, QueuePolicy policy)
    : WorkQueue{std::move(resources), std::move(policy), nullptr} {
  resources_.concurrency = 0;
}

void WorkQueue::push(Job&& job) {
  const TimePoint now = job.waiting_since;  // Near enough, and spares reading the clock.
  Lock lock{mutex_};
  std::vector<Job> abandoned;
  const auto check = [&] { return check_capacity().and_then([&] { return waiting_.check_room(job.request); }); };
  // A part's whole request has found room. To refuse it now would waste the parts that have run.
  Result<void> room = is_open_ && !job.is_part ? check() : is_open_;
  if (!room) {
    abandoned = weed(now);
    if (!abandoned.empty()) room = check();
  }
  if (room) {
    if (delay_.longest > Duration::zero() || (!serve_ && idle_takers_.empty())) watch_for_stops(job);
    review_by(waiting_.push(std::move(job)));
    unlock_and_call_worker(lock);
  } else {
    unlock_and_call_worker(lock);  // The review may have changed which batch is first.
    job.refuse(std::move(room).error());
  }
  for (Job& stale : abandoned) stale.end_if_abandoned(now);
}

auto WorkQueue::check_room() -> Result<void> {
  Lock lock{mutex_};
  Result<void> room = check_capacity();
  if (room) return room;
  const TimePoint now = Clock::now();
  std::vector<Job> abandoned = weed(now);
  if (!abandoned.empty()) room = check_capacity();
  unlock_and_call_worker(lock);
  for (Job& stale : abandoned) stale.end_if_abandoned(now);
  return room;
}

auto WorkQueue::check_capacity() const -> Result<void> {
  PORTICO_TRY(waiting_.check_length());
  return resources_.budget && waiting_.bytes() > 0 ? resources_.budget->check_share(waiting_.bytes()) : Result<void>{};
}

/// Removes abandoned jobs for the sake of one that finds no room. A long queue is not searched for every such job, so
/// that a refusal costs the same however many wait.
auto WorkQueue::weed(TimePoint now) -> std::vector<Job> {
  if (refusals_until_weeding_ > 0) {
    --refusals_until_weeding_;
    return {};
  }
  constexpr std::size_t jobs_per_refusal = 32;
  refusals_until_weeding_ = waiting_.jobs().size() / jobs_per_refusal;
  return waiting_.review(now);
}

void WorkQueue::stop_batching() {
  const std::scoped_lock lock{mutex_};
  limits_ = {};
}

auto WorkQueue::try_begin_turn() -> bool {
  const std::scoped_lock lock{mutex_};
  if (turns_ == resources_.concurrency) return false;
  ++turns_;
  return true;
}

void WorkQueue::end_turn() {
  Lock lock{mutex_};
  --turns_;
  unlock_and_call_worker(lock);  // From the back of the pool's line.
}

auto WorkQueue::take(Executor& taker) -> std::vector<Job> {
  Lock lock{mutex_};
  std::erase(idle_takers_, &taker);
  const auto limits = due_batch();
  if (!limits) {
    idle_takers_.push_back(&taker);
    return {};
  }
  std::vector<Job> batch = waiting_.take_batch(*limits);
  unlock_and_call_worker(lock);
  return batch;
}

void WorkQueue::withdraw(Executor& taker) {
  Lock lock{mutex_};
  std::erase(idle_takers_, &taker);
  unlock_and_call_worker(lock);  // It may have been the one that was called.
}

auto WorkQueue::close(Error reason) -> std::vector<Job> {
  const std::scoped_lock lock{mutex_};
  is_open_ = Failure{std::move(reason)};
  return waiting_.take_all();
}

void WorkQueue::reopen() {
  const std::scoped_lock lock{mutex_};
  is_open_ = {};
}

auto WorkQueue::check_open() -> Result<void> {
  const std::scoped_lock lock{mutex_};
  return is_open_;
}

/// Nobody looks at a batch while it waits to fill or for a taker, so none would see a caller leave or the server stop.
void WorkQueue::watch_for_stops(Job& job) {
  const auto review_soon = [&workers = resources_.workers, queue = weak_from_this()] {
    workers.post([queue] {
      if (const auto self = queue.lock()) self->review();
    });
  };
  if (!on_stopping_) on_stopping_.emplace(resources_.stopping, review_soon);
  job.on_cancellation = std::make_unique<std::stop_callback<Task>>(job.request.cancellation, review_soon);
}

void WorkQueue::review_by(TimePoint time) {
  if (time >= next_review_) return;
  next_review_ = time;
  resources_.alarms.set(this, time, [queue = weak_from_this()] {
    if (const auto self = queue.lock()) self->review();
  });
}

auto WorkQueue::most_jobs_for_a_worker() const -> std::size_t {
  const std::size_t workers = splits_among_workers_ ? resources_.concurrency : 1;
  return (waiting_.jobs().size() + workers - 1) / workers;
}

/// If a batch must wait, this also sets the alarm for it.
auto WorkQueue::due_batch() -> std::optional<BatchLimits> {
  if (waiting_.jobs().empty()) return std::nullopt;
  if (delay_.longest == Duration::zero() || resources_.stopping.stop_requested()) return limits_;
  const BatchDecision decision = decide_batch(waiting_.jobs(), limits_, delay_, Clock::now());
  if (const auto* dispatch = std::get_if<Dispatch>(&decision)) {
    BatchLimits due = limits_;
    due.rows = dispatch->most_rows;
    return due;
  }
  review_by(std::get<WaitUntil>(decision).time);
  return std::nullopt;
}

void WorkQueue::unlock_and_call_worker(Lock& lock) {
  if (!idle_takers_.empty() && due_batch()) {
    idle_takers_.back()->post([] {});  // Under the lock, since one that has withdrawn may be gone.
    idle_takers_.pop_back();
  }
  const bool needs_worker = turns_ < resources_.concurrency && due_batch();
  if (needs_worker) ++turns_;
  lock.unlock();
  if (needs_worker) resources_.workers.post([self = shared_from_this()] { self->serve_next_batch(); });
}

void WorkQueue::review() {
  Lock lock{mutex_};
  const TimePoint now = Clock::now();
  std::vector<Job> abandoned = waiting_.review(now);
  next_review_ = never;
  review_by(waiting_.next_review());
  unlock_and_call_worker(lock);
  for (Job& stale : abandoned) stale.end_if_abandoned(now);
}

void WorkQueue::serve_next_batch() {
  Lock lock{mutex_};
  std::vector<Job> batch;
  if (const auto limits = due_batch()) batch = waiting_.take_batch(*limits, most_jobs_for_a_worker());
  unlock_and_call_worker(lock);  // One alarm may have made several batches due.
  try {
    serve_(batch);
  } catch (const std::bad_alloc&) {
    refuse_for_lack_of_memory(batch);
  }
  end_turn();
}

}  // namespace portico
