#include "serving/meter.h"

#include <bit>
#include <chrono>
#include <ctime>
#include <mutex>
#include <utility>

#include "base/thread_number.h"
#include "serving/measurements.h"

namespace portico {
namespace {

/// Up to a tick of the kernel behind, and several times quicker to read than the exact time.
auto coarse_time_of_day() -> std::chrono::system_clock::time_point {
  std::timespec time{};
  clock_gettime(CLOCK_REALTIME_COARSE, &time);
  return std::chrono::system_clock::time_point{std::chrono::seconds{time.tv_sec} +
                                               std::chrono::nanoseconds{time.tv_nsec}};
}

auto whole_times(Measurements& counted, const Endpoint* endpoint, bool has_succeeded) -> Histogram& {
  Traffic& traffic = counted.traffic[endpoint];
  return has_succeeded ? traffic.success_times : traffic.failure_times;
}

}  // namespace

struct alignas(cache_line_size) Meter::Shard {
  std::mutex mutex;
  std::atomic<std::uint64_t> admitted = 0;  // Needs no lock.
  Measurements counted;
};

Meter::Reply::~Reply() {
  if (!meter_) return;
  const TimePoint now = Clock::now();
  const Buckets& buckets = *meter_->buckets_;
  Shard& shard = meter_->own_shard();
  const std::scoped_lock lock{shard.mutex};
  if (has_succeeded_) shard.counted.encoding.add(now - answered_, buckets);
  whole_times(shard.counted, arrival_.endpoint, has_succeeded_).add(now - arrival_.time, buckets);
}

Meter::~Meter() {
  for (const Shard* shard : shards_) delete shard;
}

void Meter::keep_details(std::shared_ptr<const Buckets> buckets) { buckets_ = std::move(buckets); }

auto Meter::own_shard() -> Shard& {
  std::atomic<Shard*>& place = shards_[thread_number() % shards_.size()];
  Shard* shard = place.load(std::memory_order_acquire);
  if (shard) [[likely]]
    return *shard;
  auto made = std::make_unique<Shard>();
  return place.compare_exchange_strong(shard, made.get()) ? *made.release() : *shard;
}

auto Meter::rows_in(const Job& job) const -> std::int64_t {
  const std::vector<NamedTensor>& inputs = job.request.inputs;
  return has_rows_ && !inputs.empty() && !inputs.front().tensor.shape.empty() ? inputs.front().tensor.shape.front() : 1;
}

void Meter::count_admission() {
  if (buckets_) own_shard().admitted.fetch_add(1, std::memory_order_relaxed);
}

auto Meter::count_end(const Job& job, std::optional<Errc> failure, RunTimes run) -> Reply {
  if (job.is_part) return {};
  const Arrival& arrival = job.request.arrival;
  Shard& shard = own_shard();
  const std::scoped_lock lock{shard.mutex};
  if (failure) {
    count_failure(shard.counted, *failure, arrival.endpoint, run.end - job.arrived);
  } else {
    count_success(shard.counted, job, run);
  }
  if (!buckets_) return {};
  if (arrival.endpoint) return {*this, arrival, run.end, !failure};
  whole_times(shard.counted, nullptr, !failure).add(run.end - job.arrived, *buckets_);
  return {};
}

void Meter::count_refusal(Errc cause, Arrival arrival) {
  count_admission();
  const Duration taken = arrival.endpoint ? Clock::now() - arrival.time : Duration{};
  Shard& shard = own_shard();
  const std::scoped_lock lock{shard.mutex};
  count_failure(shard.counted, cause, arrival.endpoint, {});
  if (buckets_) whole_times(shard.counted, arrival.endpoint, false).add(taken, *buckets_);
}

void Meter::count_failure(Measurements& counted, Errc cause, const Endpoint* endpoint, Duration taken) const {
  counted.statistics.last_request = coarse_time_of_day();
  counted.statistics.failed += {1, taken};
  if (!buckets_) return;
  ++counted.failures[cause];
  ++counted.traffic[endpoint].failed;
}

void Meter::count_success(Measurements& counted, const Job& job, RunTimes run) const {
  Statistics& statistics = counted.statistics;
  statistics.last_request = coarse_time_of_day();
  statistics.succeeded += {1, run.end - job.arrived};
  statistics.queued += {1, run.start - job.waiting_since};
  statistics.computed += {1, run.end - run.start};
  statistics.rows += rows_in(job);
  if (!buckets_) return;

  const Arrival& arrival = job.request.arrival;
  ++counted.traffic[arrival.endpoint].succeeded;
  if (arrival.endpoint) counted.decoding.add(job.arrived - arrival.time, *buckets_);
  if (job.waiting_since != job.arrived) counted.preparing.add(job.waiting_since - job.arrived, *buckets_);
  counted.queueing.add(run.start - job.waiting_since, *buckets_);
}

void Meter::count_run(std::span<const Job> jobs, RunTimes run) {
  std::int64_t rows = 0;
  for (const Job& job : jobs) rows += rows_in(job);
  const auto listed_rows =
      rows > Statistics::most_exact_rows ? static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(rows)) : rows;

  Shard& shard = own_shard();
  const std::scoped_lock lock{shard.mutex};
  shard.counted.statistics.runs[listed_rows] += {1, run.end - run.start};
  if (!buckets_) return;
  shard.counted.rows_run += rows;
  shard.counted.running.add(run.end - run.start, *buckets_);
}

auto Meter::read() const -> Measurements {
  Measurements sum;
  for (Shard* shard : shards_) {
    if (!shard) continue;
    const std::scoped_lock lock{shard->mutex};
    sum += shard->counted;
  }
  // Last, so that no request is seen to have ended without having been admitted.
  for (const Shard* shard : shards_) sum.admitted += shard ? shard->admitted.load() : 0;
  return sum;
}

}  // namespace portico
