#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "base/clock.h"

namespace portico::tuning {

/// Times, kept to three significant digits so that memory does not grow with their number. With none, all is zero.
class Latencies {
 public:
  void add(Duration time);
  void operator+=(const Latencies& other);

  auto count() const -> std::size_t { return count_; }
  auto mean() const -> Duration;
  auto longest() const -> Duration { return percentile(100); }

  /// The least time that `percent` of all are within.
  auto percentile(unsigned percent) const -> Duration;

 private:
  std::map<Duration, std::size_t> counts_;
  std::size_t count_ = 0;
  std::chrono::duration<double, std::nano> total_{};
};

/// Three significant digits, or all of a whole part that has more: "0.500", "12.3", "45678".
auto describe_number(double number) -> std::string;

/// "85.0 us", "1.25 ms", "2.00 s".
auto describe_time(Duration time) -> std::string;

}  // namespace portico::tuning
