#include "transport/pace.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/text.h"

namespace portico::transport {
namespace {

constexpr double fewest_bytes_per_second = 64;

/// While others are refused for lack of memory, a client must move what waits on it in this many periods.
constexpr std::size_t most_periods_in_shortage = 4;

}  // namespace

auto Pace::review(TimePoint now, std::size_t held, const Services& services) -> Result<void> {
  if (period_end_ != never && now < period_end_) return {};
  const Duration period = services.limits.read_timeout;
  const std::size_t held_throughout = std::min(held, std::exchange(held_, held));
  const std::size_t moved = std::exchange(moved_, 0);
  period_end_ = held > 0 ? now + period : never;
  if (held_throughout == 0) return {};

  const std::chrono::duration<double> seconds = period;
  auto least = static_cast<std::size_t>(fewest_bytes_per_second * seconds.count());
  const bool is_short = services.budget.last_shortage() >= now - period;
  if (is_short) least = std::max(least, held_throughout / most_periods_in_shortage);
  if (moved >= least) return {};
  return fail(Errc::deadline_exceeded,
              "the request is too slow: {} came in {} (--read-timeout), expected at least {}{}", describe_size(moved),
              seconds, describe_size(least), is_short ? " while memory is short" : "");
}

}  // namespace portico::transport
