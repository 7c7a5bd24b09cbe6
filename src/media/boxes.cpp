#include "media/boxes.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace portico {
namespace {

constexpr std::size_t most_candidates = 30'000;

auto area(const Box& box) -> double {
  return std::max(0.0, double{box.right} - box.left) * std::max(0.0, double{box.bottom} - box.top);
}

/// By intersection over union.
auto overlap_exceeds(const Box& one, const Box& other, double limit) -> bool {
  const double shared = area({std::max(one.left, other.left), std::max(one.top, other.top),
                              std::min(one.right, other.right), std::min(one.bottom, other.bottom)});
  return shared > limit * (area(one) + area(other) - shared);
}

auto ranks_before(const Candidate& one, const Candidate& other) -> bool {
  return one.score != other.score ? one.score > other.score : one.position < other.position;
}

auto restore_along(float at, std::int64_t start, std::int64_t resized, std::int64_t own) -> float {
  const double share = (at - static_cast<double>(start)) / static_cast<double>(resized);
  return static_cast<float>(std::clamp(share, 0.0, 1.0) * static_cast<double>(own));
}

}  // namespace

auto Frame::restore(Point point) const -> Point {
  return {restore_along(point.x, left, width, own_width), restore_along(point.y, top, height, own_height)};
}

auto Frame::restore(const Box& box) const -> Box {
  const Point first = restore(Point{box.left, box.top});
  const Point last = restore(Point{box.right, box.bottom});
  return {first.x, first.y, last.x, last.y};
}

auto suppress(std::vector<Candidate> candidates, const DetectSettings& settings) -> std::vector<Candidate> {
  const auto min_score = static_cast<float>(settings.min_score);
  std::erase_if(candidates, [&](const Candidate& each) {
    const bool is_finite = std::ranges::all_of(each.box.values(), [](float value) { return std::isfinite(value); });
    return !is_finite || !std::isfinite(each.score) || each.score < min_score;
  });
  if (candidates.size() > most_candidates) {
    std::ranges::nth_element(candidates, candidates.begin() + most_candidates, ranks_before);
    candidates.resize(most_candidates);
  }
  std::ranges::sort(candidates, ranks_before);

  std::vector<Candidate> kept;
  for (const Candidate& next : candidates) {
    if (kept.size() == settings.max_boxes) break;
    const auto hides_next = [&](const Candidate& better) {
      return better.class_index == next.class_index && overlap_exceeds(better.box, next.box, settings.iou);
    };
    if (std::ranges::none_of(kept, hides_next)) kept.push_back(next);
  }
  return kept;
}

}  // namespace portico
