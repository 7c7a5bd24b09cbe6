#include "media/regions.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>

namespace portico {
namespace {

/// Anything thinner, between the centres of its outer pixels, is a speck.
constexpr float min_side = 3;

struct Patch {
  std::vector<Point> outline;  ///< The centres of each row's outer pixels.
  float mean = 0;
};

/// Takes patches out of a map, one at a time.
class PatchFinder {
 public:
  PatchFinder(std::span<const float> map, ImageSize size, float threshold)
      : map_{map}, size_{size}, is_left_(map.size()) {
    std::ranges::transform(map, is_left_.begin(), [&](float value) { return value > threshold; });
  }

  /// False if there are no more.
  auto take_next(Patch& patch) -> bool {
    while (next_ < is_left_.size() && is_left_[next_] == 0) ++next_;
    if (next_ == is_left_.size()) return false;
    const auto top = static_cast<std::int32_t>(next_ / size_.width);
    reach({top, static_cast<std::int32_t>(next_ % size_.width)});

    patch.outline.clear();
    double total = 0;
    double count = 0;
    for (; !waiting_.empty(); ++count) {
      const Place place = waiting_.back();
      waiting_.pop_back();
      total += map_[index_of(place)];
      widen(patch.outline, place, top);
      reach_neighbours(place);
    }
    patch.mean = static_cast<float>(total / count);
    return true;
  }

 private:
  struct Place {
    std::int32_t y;
    std::int32_t x;
  };

  /// A patch has no gaps, so it gains its rows in order.
  static void widen(std::vector<Point>& outline, Place place, std::int32_t top) {
    const Point centre{static_cast<float>(place.x) + 0.5F, static_cast<float>(place.y) + 0.5F};
    const std::size_t left = 2UZ * (place.y - top);
    if (left == outline.size()) outline.resize(left + 2, centre);
    outline[left].x = std::min(outline[left].x, centre.x);
    outline[left + 1].x = std::max(outline[left + 1].x, centre.x);
  }

  auto index_of(Place place) const -> std::size_t { return place.y * size_.width + place.x; }

  void reach(Place place) {
    std::uint8_t& is_left = is_left_[index_of(place)];
    if (is_left == 0) return;
    is_left = 0;
    waiting_.push_back(place);
  }

  void reach_neighbours(Place place) {
    for (std::int32_t y = std::max(place.y - 1, 0); y <= place.y + 1 && y < size_.height; ++y) {
      for (std::int32_t x = std::max(place.x - 1, 0); x <= place.x + 1 && x < size_.width; ++x) reach({y, x});
    }
  }

  std::span<const float> map_;
  ImageSize size_;
  std::vector<std::uint8_t> is_left_;
  std::size_t next_ = 0;
  std::vector<Place> waiting_;
};

/// Such detectors learn to mark a line's core, shrunk by this same rule.
auto expanded(Rectangle core, double ratio) -> Rectangle {
  const float margin = static_cast<float>(ratio) * core.width * core.height / (2 * (core.width + core.height));
  core.width += 2 * margin;
  core.height += 2 * margin;
  return core;
}

/// Long lines show it best.
auto direction_of_lines(std::span<const Region> regions) -> Point {
  Point sum;
  for (const Region& region : regions) {
    const Rectangle& line = region.rectangle;
    const float weight = std::max(0.0F, line.width - line.height);
    sum = {sum.x + line.along.x * weight, sum.y + line.along.y * weight};
  }
  const float length = std::hypot(sum.x, sum.y);
  return length > 0 ? Point{sum.x / length, sum.y / length} : Point{1, 0};
}

void sort_for_reading(std::span<Region> regions) {
  const Point along = direction_of_lines(regions);
  const auto across_page = [&](const Region& region) { return turned(region.rectangle.centre, along).x; };
  const auto down_page = [&](const Region& region) { return turned(region.rectangle.centre, along).y; };
  std::ranges::stable_sort(regions, {}, down_page);
  for (auto line = regions.begin(); line != regions.end();) {
    const auto next_line = std::find_if(line + 1, regions.end(), [&](const Region& other) {
      return down_page(other) - down_page(*line) > std::min(other.rectangle.height, line->rectangle.height) / 2;
    });
    std::ranges::stable_sort(line, next_line, {}, across_page);
    line = next_line;
  }
}

}  // namespace

auto find_regions(std::span<const float> map, ImageSize size, const RegionSettings& settings) -> std::vector<Region> {
  std::vector<Region> regions;
  PatchFinder finder{map, size, static_cast<float>(settings.threshold)};
  for (Patch patch; finder.take_next(patch);) {
    if (patch.mean < static_cast<float>(settings.min_score)) continue;
    const Rectangle core = smallest_rectangle(patch.outline);
    if (std::min(core.width, core.height) >= min_side) regions.push_back({expanded(core, settings.expand), patch.mean});
  }
  if (regions.size() > settings.max_regions) {
    std::ranges::stable_sort(regions, std::greater{}, &Region::score);
    regions.resize(settings.max_regions);
  }
  sort_for_reading(regions);
  return regions;
}

}  // namespace portico
