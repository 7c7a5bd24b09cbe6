#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/clock.h"

namespace portico {

/// The upper bounds of a histogram's buckets. One more bucket takes what is longer than them all.
class Buckets {
 public:
  /// In any order, with any repeats.
  explicit Buckets(std::vector<Duration> bounds);

  auto size() const -> std::size_t { return bounds_.size(); }

  auto index_of(Duration time) const -> std::size_t {
    std::size_t index = first_by_width_[std::bit_width<std::uint64_t>(std::max(time, Duration{}).count())];
    while (bounds_[index] < time) ++index;
    return index;
  }

 private:
  std::vector<Duration> bounds_;                    // Sorted, and the last is the longest time there is.
  std::array<std::uint16_t, 64> first_by_width_{};  // Where to start for a time of so many bits. Few steps are left.
};

/// Times, counted by bucket. It takes no memory until it has one. All calls must give the same buckets.
class Histogram {
 public:
  void add(Duration time, const Buckets& buckets) {
    if (counts_.empty()) counts_.resize(buckets.size());
    ++counts_[buckets.index_of(time)];
    total_ += time;
  }

  void operator+=(const Histogram& other);

  auto total() const -> Duration { return total_; }
  auto count() const -> std::uint64_t;

  /// How many times were no longer than `bound`, which must be one of the buckets' bounds.
  auto count_up_to(Duration bound, const Buckets& buckets) const -> std::uint64_t;

 private:
  std::vector<std::uint64_t> counts_;
  Duration total_{};
};

}  // namespace portico
