#include "tuning/load.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <utility>
#include <vector>

#include <sys/prctl.h>

namespace portico::tuning {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr Duration time_to_catch_up = 1s;
constexpr double tolerated_backlog = 0.02;  // Of the schedule's length.

/// What callers saw.
struct Tally {
  Latencies latencies;
  std::size_t failed = 0;
  std::optional<Error> failure;
  TimePoint last_reply;

  // In the first and the last tenth of a schedule. A hiccup delays some requests, but a backlog delays them all.
  Duration quickest_early = Duration::max();
  Duration quickest_late = Duration::max();

  void operator+=(const Tally& other) {
    latencies += other.latencies;
    failed += other.failed;
    if (!failure) failure = other.failure;
    last_reply = std::max(last_reply, other.last_reply);
    quickest_early = std::min(quickest_early, other.quickest_early);
    quickest_late = std::min(quickest_late, other.quickest_late);
  }
};

auto most_requests(const Load& load) -> std::size_t {
  if (!load.rate) return load.requests;
  const auto scheduled = static_cast<std::size_t>(std::round(*load.rate * Seconds{load.duration}.count()));
  return std::min(load.requests, std::max(scheduled, 1UZ));
}

/// One load, shared by its callers' threads.
class Run {
 public:
  Run(const Load& load, const Send& send, const Timer& timer)
      : load_{load}, send_{send}, timer_{timer}, count_{most_requests(load)}, start_{timer.now()} {}

  auto call() -> Tally { return load_.rate ? call_on_schedule() : call_in_a_loop(); }

  auto share_done() const -> double {
    const Seconds elapsed = timer_.now() - start_;
    if (load_.rate) return std::min(1.0, elapsed / (time_of(count_) - start_));
    const double of_count = static_cast<double>(taken_) / static_cast<double>(count_);
    return std::min(1.0, std::max(of_count, elapsed / load_.duration));
  }

  auto sum_up(Tally all) const -> Measurement {
    Measurement result{.load = load_,
                       .latencies = std::move(all.latencies),
                       .failed = all.failed,
                       .failure = std::move(all.failure),
                       .elapsed = std::max(all.last_reply, start_) - start_};
    if (!load_.rate) return result;

    const Duration length = time_of(count_) - start_;
    const bool has_both = std::max(all.quickest_early, all.quickest_late) != Duration::max();
    const bool has_backlog = has_both && all.quickest_late - all.quickest_early > tolerated_backlog * length;
    result.unsent = count_ - result.latencies.count() - result.failed;
    result.fell_behind = result.unsent > 0 || has_backlog;
    // The wait for the last reply is no part of the rate of a server that keeps up.
    result.elapsed = result.fell_behind ? std::max(result.elapsed, length) : length;
    return result;
  }

 private:
  auto call_in_a_loop() -> Tally {
    Tally tally;
    // Even a caller whose thread starts late makes one request.
    while (tally.last_reply < start_ + load_.duration && taken_++ < count_) request(timer_.now(), tally);
    return tally;
  }

  auto call_on_schedule() -> Tally {
    prctl(PR_SET_TIMERSLACK, 1UL);  // By default a sleep overshoots by 50 us, which would count against the server.
    const TimePoint cut_off = time_of(count_) + time_to_catch_up;
    const std::size_t tenth = std::max(count_ / 10, 1UZ);
    Tally tally;
    for (std::size_t index = taken_++; index < count_ && timer_.now() < cut_off; index = taken_++) {
      const TimePoint due = time_of(index);
      timer_.sleep_until(due);
      if (!request(due, tally)) continue;
      if (index < tenth) tally.quickest_early = std::min(tally.quickest_early, tally.last_reply - due);
      if (index >= count_ - tenth) tally.quickest_late = std::min(tally.quickest_late, tally.last_reply - due);
    }
    return tally;
  }

  /// Whether it succeeded.
  auto request(TimePoint since, Tally& tally) const -> bool {
    const Result<void> outcome = send_();
    tally.last_reply = timer_.now();
    if (outcome) {
      tally.latencies.add(tally.last_reply - since);
    } else if (++tally.failed == 1) {
      tally.failure = outcome.error();
    }
    return outcome.has_value();
  }

  auto time_of(std::size_t index) const -> TimePoint {
    return start_ + std::chrono::round<Duration>(Seconds{static_cast<double>(index) / *load_.rate});
  }

  const Load& load_;
  const Send& send_;
  const Timer& timer_;
  std::size_t count_;
  TimePoint start_;
  std::atomic<std::size_t> taken_ = 0;
};

}  // namespace

auto Measurement::throughput() const -> double {
  return elapsed > Duration::zero() ? static_cast<double>(latencies.count()) / Seconds{elapsed}.count() : 0;
}

auto run_load(const Load& load, const Send& send, const Progress& progress, const Timer& timer) -> Measurement {
  Run run{load, send, timer};
  std::vector<std::future<Tally>> callers(load.concurrency);
  for (auto& caller : callers) caller = std::async(std::launch::async, &Run::call, &run);

  Tally all;
  for (auto& caller : callers) {
    while (progress && caller.wait_for(100ms) == std::future_status::timeout) progress(run.share_done());
    all += caller.get();
  }
  return run.sum_up(std::move(all));
}

}  // namespace portico::tuning
