#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <thread>

#include "base/clock.h"
#include "base/result.h"
#include "tuning/latencies.h"

namespace portico::tuning {

/// It ends at its duration or its count, whichever comes first, and then waits for the replies that are due.
struct Load {
  unsigned concurrency = 1;    ///< The most requests in flight.
  std::optional<double> rate;  ///< Requests a second, evenly spaced. Without it, each reply sets off the next request.
  Duration duration{};
  std::size_t requests = std::numeric_limits<std::size_t>::max();
};

struct Measurement {
  Load load;
  Latencies latencies;  ///< Of successes only. At a fixed rate, from when each request was due.
  std::size_t failed = 0;
  std::size_t unsent = 0;        ///< At a fixed rate: still waiting for a connection a second after the schedule's end.
  std::optional<Error> failure;  ///< One of them.
  Duration elapsed{};
  bool fell_behind = false;  ///< At a fixed rate: a backlog grew, so its latencies depend on how long it ran.

  /// Successes a second.
  auto throughput() const -> double;
  auto is_sound() const -> bool { return failed == 0 && !fell_behind; }
};

/// Makes one request and waits for its reply. It is called from many threads at once.
using Send = std::function<Result<void>()>;

/// Hears the share of some work that is done, from 0 to 1.
using Progress = std::function<void(double)>;

struct Timer {
  std::function<TimePoint()> now = Clock::now;
  std::function<void(TimePoint)> sleep_until = [](TimePoint time) { std::this_thread::sleep_until(time); };
};

/// `progress` is called on this thread, ten times a second.
auto run_load(const Load& load, const Send& send, const Progress& progress = {}, const Timer& timer = {})
    -> Measurement;

}  // namespace portico::tuning
