#include "tuning/latencies.h"

#include <algorithm>
#include <cmath>
#include <format>

namespace portico::tuning {
namespace {

auto to_three_digits(Duration time) -> Duration {
  Duration unit{1};
  while (time / unit >= 1000) unit *= 10;
  return (time + unit / 2) / unit * unit;
}

}  // namespace

void Latencies::add(Duration time) {
  ++counts_[to_three_digits(time)];
  ++count_;
  total_ += time;
}

void Latencies::operator+=(const Latencies& other) {
  for (const auto& [time, count] : other.counts_) counts_[time] += count;
  count_ += other.count_;
  total_ += other.total_;
}

auto Latencies::mean() const -> Duration {
  return count_ == 0 ? Duration{} : std::chrono::round<Duration>(total_ / static_cast<double>(count_));
}

auto Latencies::percentile(unsigned percent) const -> Duration {
  std::size_t within = 0;
  for (const auto& [time, count] : counts_) {
    within += count;
    if (within * 100 >= count_ * percent) return time;
  }
  return {};
}

auto describe_number(double number) -> std::string {
  if (number == 0) return "0";
  const double decimals = std::clamp(2 - std::floor(std::log10(std::abs(number))), 0.0, 9.0);
  return std::format("{:.{}f}", number, static_cast<int>(decimals));
}

auto describe_time(Duration time) -> std::string {
  const auto nanoseconds = static_cast<double>(to_three_digits(time).count());
  if (nanoseconds >= 1e9) return describe_number(nanoseconds / 1e9) + " s";
  if (nanoseconds >= 1e6) return describe_number(nanoseconds / 1e6) + " ms";
  return describe_number(nanoseconds / 1e3) + " us";
}

}  // namespace portico::tuning
