#include "serving/job_queue.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace portico {

auto JobQueue::earliest_deadline() const -> TimePoint {
  TimePoint earliest = never;
  for (const Job& job : jobs_) earliest = std::min(earliest, job.request.deadline);
  return earliest;
}

void JobQueue::push(Job job) {
  const auto rank = [](const Job& queued) { return queued.request.priority - 1; };  // 0 wraps around to last.
  const auto place = job.request.priority == 0 ? jobs_.end() : std::ranges::upper_bound(jobs_, rank(job), {}, rank);
  jobs_.insert(place, std::move(job));
}

template <class Predicate>
auto JobQueue::take_if(std::size_t searched, Predicate should_take) -> std::vector<Job> {
  const auto last = jobs_.begin() + static_cast<std::ptrdiff_t>(std::min(searched, jobs_.size()));
  std::vector<Job> taken;
  taken.reserve(last - jobs_.begin());
  for (auto job = jobs_.begin(); job != last; ++job) {
    if (should_take(*job, taken)) taken.push_back(std::move(*job));
  }
  jobs_.erase(std::remove_if(jobs_.begin(), last, [](const Job& job) { return !job.sink; }), last);
  return taken;
}

auto JobQueue::take_batch(BatchLimits limits) -> std::vector<Job> {
  // Looking only so far keeps the cost of a batch from growing with the queue.
  const auto searched = static_cast<std::size_t>(1 + 2 * limits.rows);
  std::optional<BatchPlan> plan;
  return take_if(searched, [&](const Job& job, const std::vector<Job>& taken) {
    if (taken.empty()) return true;
    if (!plan) plan.emplace(taken.front().request, limits);
    return plan->try_add(job.request);
  });
}

auto JobQueue::take_abandoned() -> std::vector<Job> {
  return take_if(jobs_.size(), [](const Job& job, const auto&) { return job.is_abandoned(); });
}

}  // namespace portico
