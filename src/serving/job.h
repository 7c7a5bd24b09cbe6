#pragma once

#include <memory>
#include <span>
#include <stop_token>

#include "backend/servable.h"

namespace portico {

class Meter;

/// When a replica worked on a job.
struct RunTimes {
  TimePoint start;
  TimePoint end;
};

/// A request on its way to a replica. It must be ended exactly once.
struct Job {
  Request request;
  std::unique_ptr<Sink> sink;
  Meter* meter = nullptr;     ///< Where it is counted, if it is.
  bool is_urgent = false;     ///< Its batch does not wait to fill.
  bool caller_waits = false;  ///< The thread that hands it over has nothing else to do until it ends.
  bool is_part = false;       ///< Of a larger request, which is counted instead. Only its runs are.
  TimePoint arrived = Clock::now();
  TimePoint waiting_since = arrived;  ///< Later, if it had to be decoded first.

  // Set by the queue that it waits in.
  TimePoint refused_at = never;
  TimePoint goes_last_at = never;
  bool goes_last = false;
  std::unique_ptr<std::stop_callback<Task>> on_cancellation;

  /// The moment when it has waited this long.
  auto after_waiting(Duration wait) const -> TimePoint;

  auto stage_times(RunTimes run) const -> StageTimes;

  /// Whether its caller has left, or its deadline or its queue's timeout has passed.
  auto is_abandoned(TimePoint now) const -> bool;

  /// Ends it if it is abandoned, and says whether it did.
  auto end_if_abandoned(TimePoint now) -> bool;

  void end(Result<Response> outcome, RunTimes run);

  /// Ends it without a run.
  void refuse(Error error);
};

/// For `std::bad_alloc`: refuses those that have neither ended nor been handed on.
void refuse_for_lack_of_memory(std::span<Job> jobs);

}  // namespace portico
