#include "media/taps.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace portico {
namespace {

auto triangle(double distance) -> double { return std::max(0.0, 1 - distance); }

/// Keys' cubic convolution.
auto cubic(double distance, double a) -> double {
  if (distance < 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

/// Pictures are never reduced for it.
auto pick_nearest(const AxisPlacement& placement, bool antialias) -> Taps {
  const auto [origin, size] = placement.taken;
  const auto [first, count] = placement.kept;
  Taps taps{.count = 1, .weights = std::vector<float>(count, 1)};
  const auto pick = [&](double at) { taps.first.push_back(origin + std::min(static_cast<std::size_t>(at), size - 1)); };
  // Which neighbour wins a tie depends on rounding, so the arithmetic takes the same steps as the library it matches.
  if (antialias) {
    const double step = static_cast<double>(size) / static_cast<double>(placement.resized);
    const std::size_t from = first < 65536 ? 0 : first;  // A far crop of a thin strip is not worth walking to.
    double at = (static_cast<double>(from) + 0.5) * step;
    for (std::size_t output = from; output < first + count; ++output, at += step)
      if (output >= first) pick(at);
  } else {
    const double step = 1 / (static_cast<double>(placement.resized) / static_cast<double>(size));
    for (std::size_t output = first; output < first + count; ++output) pick(static_cast<double>(output) * step);
  }
  return taps;
}

/// The filter's unit of distance, in decoded pixels, when each output pixel covers `step` of them.
auto filter_width(double step, double reduction, ImageFilter filter) -> double {
  if (step <= 1 || filter != ImageFilter::bilinear) return std::max(step, 1.0);
  // A reducing decoder has averaged boxes of pixels already. Variances add, and a triangle's is width² / 6.
  const double box_variance = (1 - 1 / (reduction * reduction)) / 12;
  return std::sqrt(std::max(1.0, step * step - 6 * box_variance));
}

auto interpolate(const SourceAxis& source, std::size_t decoded, const AxisPlacement& placement, ImageFilter filter,
                 bool antialias) -> Taps {
  const auto reduction = static_cast<double>(source.reduction);
  const double extent = static_cast<double>(source.size) / reduction;
  // The last decoded pixel may stand partly outside the picture, and mirroring brings it to the front.
  const double edge = source.mirrored ? static_cast<double>(decoded) - extent : 0;
  const double origin = edge + static_cast<double>(placement.taken.first) / reduction;
  const double step = static_cast<double>(placement.taken.count) / reduction / static_cast<double>(placement.resized);
  const double width = antialias ? filter_width(step, reduction, filter) : 1;
  const double radius = filter == ImageFilter::bicubic ? 2 * width : width;
  const double cubic_a = antialias ? -0.5 : -0.75;
  const auto reach = static_cast<std::int64_t>(std::ceil(2 * radius));
  const auto size = static_cast<std::int64_t>(decoded);
  const std::int64_t count = std::min(reach, size);

  Taps taps{.count = static_cast<std::size_t>(count), .weights = std::vector<float>(placement.kept.count * count)};
  for (std::size_t output = 0; output < placement.kept.count; ++output) {
    const double centre = origin + (static_cast<double>(placement.kept.first + output) + 0.5) * step - 0.5;
    const auto lowest = static_cast<std::int64_t>(std::floor(centre - radius)) + 1;
    const std::int64_t first = std::clamp<std::int64_t>(lowest, 0, size - count);
    const auto weights = std::span{taps.weights}.subspan(output * count, count);
    double total = 0;
    for (std::int64_t at = lowest; at < lowest + reach; ++at) {
      const std::int64_t inside = std::clamp<std::int64_t>(at, 0, size - 1);
      if (antialias && inside != at) continue;  // Pillow ends the filter at the edge; OpenCV repeats the edge.
      const double distance = std::abs(static_cast<double>(at) - centre) / width;
      const double weight = filter == ImageFilter::bicubic ? cubic(distance, cubic_a) : triangle(distance);
      weights[inside - first] += static_cast<float>(weight);
      total += weight;
    }
    for (float& weight : weights) weight /= static_cast<float>(total);
    taps.first.push_back(first);
  }
  return taps;
}

void mirror(Taps& taps, std::size_t decoded) {
  for (std::size_t output = 0; output < taps.first.size(); ++output) {
    taps.first[output] = decoded - taps.count - taps.first[output];
    std::ranges::reverse(std::span{taps.weights}.subspan(output * taps.count, taps.count));
  }
}

}  // namespace

auto Taps::source() const -> Interval {
  const auto [lowest, highest] = std::minmax(first.front(), first.back());
  return {lowest, highest - lowest + count};
}

auto make_taps(const SourceAxis& source, const AxisPlacement& placement, ImageFilter filter, bool antialias) -> Taps {
  const std::size_t decoded = (source.size + source.reduction - 1) / source.reduction;
  const bool copies = filter == ImageFilter::nearest || placement.resized == placement.taken.count;
  Taps taps = copies ? pick_nearest(placement, antialias) : interpolate(source, decoded, placement, filter, antialias);
  if (source.mirrored) mirror(taps, decoded);
  return taps;
}

}  // namespace portico
