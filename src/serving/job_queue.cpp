#include "serving/job_queue.h"

#include <algorithm>
#include <cstdint>
#include <format>
#include <optional>
#include <string>
#include <utility>

namespace portico {
namespace {

auto rank_of(std::uint64_t priority) -> std::uint64_t { return priority - 1; }  // 0 wraps around to last.

auto place_of(const Job& job) -> std::pair<std::uint64_t, bool> {
  return {rank_of(job.request.priority), job.goes_last};
}

auto review_time(const Job& job) -> TimePoint {
  return std::min({job.request.deadline, job.refused_at, job.goes_last ? never : job.goes_last_at});
}

auto bytes_held_by(const Job& job) -> std::size_t {
  std::size_t total = 0;
  for (const NamedTensor& input : job.request.inputs)
    total += input.tensor.data.owner ? input.tensor.data.view.size() : 0;
  return total;
}

}  // namespace

auto JobQueue::check_length() const -> Result<void> { return depth_->check_room(jobs_.size(), capacity_); }

auto JobQueue::check_room(const Request& request) const -> Result<void> {
  PORTICO_TRY(check_length());
  const std::uint64_t priority = spec_.priority_for(request.priority);
  const std::size_t most = spec_.rule_for(priority).max_size;
  const auto rank = [](const Job& job) { return rank_of(job.request.priority); };
  if (most == 0 || std::ranges::equal_range(jobs_, rank_of(priority), {}, rank).size() < most) return {};
  return fail(Errc::unavailable, "the queue{} is at the size of {} that the model's settings allow; try again",
              priority == 0 ? std::string{} : std::format(" for priority {}", priority), most);
}

auto JobQueue::push(Job&& job) -> TimePoint {
  job.request.priority = spec_.priority_for(job.request.priority);
  const QueueRule& rule = spec_.rule_for(job.request.priority);
  const TimePoint timeout = rule.timeout > Duration::zero() ? job.after_waiting(rule.timeout) : never;
  (rule.late_goes_last ? job.goes_last_at : job.refused_at) = timeout;
  job.goes_last = false;

  const auto place = std::ranges::upper_bound(jobs_, place_of(job), {}, place_of);
  const Job& queued = *jobs_.insert(place, std::move(job));
  bytes_ += bytes_held_by(queued);
  depth_->add(1);
  return review_time(queued);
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
  for (const Job& job : taken) bytes_ -= bytes_held_by(job);
  depth_->add(-std::ssize(taken));
  return taken;
}

auto JobQueue::take_batch(BatchLimits limits, std::size_t most_jobs) -> std::vector<Job> {
  // Looking only so far keeps the cost of a batch from growing with the queue.
  const auto searched = static_cast<std::size_t>(1 + 2 * limits.rows);
  std::optional<BatchPlan> plan;
  return take_if(searched, [&](const Job& job, const std::vector<Job>& taken) {
    if (taken.empty()) return true;
    if (!plan) plan.emplace(taken.front().request, limits);
    return taken.size() < most_jobs && plan->try_add(job.request);
  });
}

auto JobQueue::take_all() -> std::vector<Job> {
  return take_if(jobs_.size(), [](const Job&, const auto&) { return true; });
}

auto JobQueue::review(TimePoint now) -> std::vector<Job> {
  for (Job& job : jobs_) job.goes_last = job.goes_last || now >= job.goes_last_at;
  if (!std::ranges::is_sorted(jobs_, {}, place_of)) std::ranges::stable_sort(jobs_, {}, place_of);
  return take_if(jobs_.size(), [now](const Job& job, const auto&) { return job.is_abandoned(now); });
}

auto JobQueue::next_review() const -> TimePoint {
  TimePoint earliest = never;
  for (const Job& job : jobs_) earliest = std::min(earliest, review_time(job));
  return earliest;
}

}  // namespace portico
