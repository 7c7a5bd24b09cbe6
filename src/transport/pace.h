#pragma once

#include <cstddef>

#include "base/clock.h"
#include "base/result.h"
#include "transport/services.h"

namespace portico::transport {

/// Judges whether a client sends and reads quickly enough for the memory that waits on it. One that is never quite
/// silent would otherwise keep that for ever. It is judged over periods of the read time-out.
class Pace {
 public:
  void count(std::size_t bytes_moved) { moved_ += bytes_moved; }

  /// Begins a period if none runs, and ends one that is due. `held` is the bytes that wait on the client now.
  auto review(TimePoint now, std::size_t held, const Services& services) -> Result<void>;

  auto next_review() const -> TimePoint { return period_end_; }

 private:
  TimePoint period_end_ = never;
  std::size_t held_ = 0;  // As the period began.
  std::size_t moved_ = 0;
};

}  // namespace portico::transport
