#include "serving/histogram.h"

#include <functional>
#include <ranges>
#include <utility>

namespace portico {

Buckets::Buckets(std::vector<Duration> bounds) : bounds_{std::move(bounds)} {
  bounds_.push_back(Duration::max());
  std::ranges::sort(bounds_);
  bounds_.erase(std::ranges::unique(bounds_).begin(), bounds_.end());
  for (std::size_t width = 1; width < first_by_width_.size(); ++width) {
    const Duration shortest{std::int64_t{1} << (width - 1)};
    first_by_width_[width] = static_cast<std::uint16_t>(std::ranges::lower_bound(bounds_, shortest) - bounds_.begin());
  }
}

void Histogram::operator+=(const Histogram& other) {
  counts_.resize(std::max(counts_.size(), other.counts_.size()));
  for (const auto [own, more] : std::views::zip(counts_, other.counts_)) own += more;
  total_ += other.total_;
}

auto Histogram::count() const -> std::uint64_t { return std::ranges::fold_left(counts_, 0UZ, std::plus{}); }

auto Histogram::count_up_to(Duration bound, const Buckets& buckets) const -> std::uint64_t {
  return std::ranges::fold_left(std::views::take(counts_, static_cast<std::ptrdiff_t>(buckets.index_of(bound)) + 1),
                                0UZ, std::plus{});
}

}  // namespace portico
