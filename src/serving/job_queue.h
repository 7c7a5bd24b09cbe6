#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "serving/batching.h"
#include "serving/job.h"
#include "serving/model_spec.h"
#include "serving/queue_depth.h"

namespace portico {

/// A model's waiting jobs, by priority and then by arrival. It takes no lock, reads no clock and calls no sink.
class JobQueue {
 public:
  JobQueue(QueueSpec spec, std::size_t capacity, std::shared_ptr<QueueDepth> depth = std::make_shared<QueueDepth>())
      : spec_{std::move(spec)}, capacity_{capacity}, depth_{std::move(depth)} {}

  auto jobs() const -> const std::deque<Job>& { return jobs_; }

  /// Of the waiting inputs, except those that are borrowed.
  auto bytes() const -> std::size_t { return bytes_; }

  auto check_length() const -> Result<void>;

  /// Fails if the queue, or its part for this request's priority, is full.
  auto check_room(const Request& request) const -> Result<void>;

  /// Returns when `review` must be called for this job's sake.
  auto push(Job&& job) -> TimePoint;

  /// Removes the first job, and those near the front that can share its batch.
  auto take_batch(BatchLimits limits, std::size_t most_jobs = SIZE_MAX) -> std::vector<Job>;

  auto take_all() -> std::vector<Job>;

  /// Removes the abandoned jobs, and moves late ones behind the others of their priority.
  auto review(TimePoint now) -> std::vector<Job>;

  auto next_review() const -> TimePoint;

 private:
  template <class Predicate>
  auto take_if(std::size_t searched, Predicate should_take) -> std::vector<Job>;

  QueueSpec spec_;
  std::size_t capacity_;
  std::shared_ptr<QueueDepth> depth_;
  std::deque<Job> jobs_;
  std::size_t bytes_ = 0;
};

}  // namespace portico
