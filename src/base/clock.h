#pragma once

#include <chrono>

namespace portico {

using Clock = std::chrono::steady_clock;
using TimePoint = Clock::time_point;
using Duration = Clock::duration;

/// The deadline of work that has none.
inline constexpr TimePoint never = TimePoint::max();

/// The moment `wait` from now. A wait too long for the clock to count, as a client may send, is `never`.
inline auto deadline_in(std::chrono::duration<double> wait) -> TimePoint {
  if (wait > std::chrono::years{100}) return never;
  return Clock::now() + std::chrono::duration_cast<Duration>(wait);
}

}  // namespace portico
