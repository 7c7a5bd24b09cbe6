#include "serving/meter.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <ctime>

namespace portico {
namespace {

/// Up to a tick of the kernel behind, and several times quicker to read than the exact time.
auto coarse_time_of_day() -> std::chrono::system_clock::time_point {
  std::timespec time{};
  clock_gettime(CLOCK_REALTIME_COARSE, &time);
  return std::chrono::system_clock::time_point{std::chrono::seconds{time.tv_sec} +
                                               std::chrono::nanoseconds{time.tv_nsec}};
}

void add(Tally& sum, const Tally& more) {
  sum.count += more.count;
  sum.total += more.total;
}

}  // namespace

auto Meter::own_shard() -> Shard& {
  static std::atomic<std::size_t> threads_seen = 0;
  thread_local const std::size_t thread_number = threads_seen++;
  return shards_[thread_number % shards_.size()];
}

auto Meter::rows_in(const Job& job) const -> std::int64_t {
  const std::vector<NamedTensor>& inputs = job.request.inputs;
  return has_rows_ && !inputs.empty() && !inputs.front().tensor.shape.empty() ? inputs.front().tensor.shape.front() : 1;
}

void Meter::count_success(const Job& job, RunTimes run) {
  auto& [mutex, counted] = own_shard();
  const std::scoped_lock lock{mutex};
  counted.last_request = coarse_time_of_day();
  add(counted.succeeded, {1, run.end - job.arrived});
  add(counted.queued, {1, run.start - job.waiting_since});
  add(counted.computed, {1, run.end - run.start});
  counted.rows += rows_in(job);
}

void Meter::count_failure(Duration taken) {
  auto& [mutex, counted] = own_shard();
  const std::scoped_lock lock{mutex};
  counted.last_request = coarse_time_of_day();
  add(counted.failed, {1, taken});
}

void Meter::count_run(std::span<const Job> jobs, RunTimes run) {
  std::int64_t rows = 0;
  for (const Job& job : jobs) rows += rows_in(job);
  if (rows > Statistics::most_exact_rows) rows = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(rows));

  auto& [mutex, counted] = own_shard();
  const std::scoped_lock lock{mutex};
  add(counted.runs[rows], {1, run.end - run.start});
}

auto Meter::read() const -> Statistics {
  Statistics sum;
  for (const auto& [mutex, counted] : shards_) {
    const std::scoped_lock lock{mutex};
    sum.last_request = std::max(sum.last_request, counted.last_request);
    for (const auto tally : {&Statistics::succeeded, &Statistics::failed, &Statistics::queued, &Statistics::computed}) {
      add(sum.*tally, counted.*tally);
    }
    sum.rows += counted.rows;
    for (const auto& [rows, runs] : counted.runs) add(sum.runs[rows], runs);
  }
  return sum;
}

}  // namespace portico
