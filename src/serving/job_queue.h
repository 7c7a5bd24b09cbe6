#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "serving/batching.h"
#include "serving/job.h"

namespace portico {

/// A model's waiting jobs, by priority and then by arrival. It takes no lock and calls no sink.
class JobQueue {
 public:
  auto size() const -> std::size_t { return jobs_.size(); }
  auto empty() const -> bool { return jobs_.empty(); }

  auto earliest_deadline() const -> TimePoint;

  void push(Job job);

  /// Removes the first job, and those near the front that can share its batch.
  auto take_batch(BatchLimits limits) -> std::vector<Job>;

  auto take_abandoned() -> std::vector<Job>;

 private:
  template <class Predicate>
  auto take_if(std::size_t searched, Predicate should_take) -> std::vector<Job>;

  std::deque<Job> jobs_;
};

}  // namespace portico
