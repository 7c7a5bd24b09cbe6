#include "media/crop.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace portico {
namespace {

/// Takes the unit square to a quadrilateral: x = (a u + b v + c) / (g u + h v + 1), and y likewise.
class Perspective {
 public:
  explicit Perspective(const Corners& corners) {
    const auto& [first, right, far, down] = corners;
    const auto cross = [](Point one, Point other) { return double{one.x} * other.y - double{one.y} * other.x; };
    const Point bend{first.x - right.x + far.x - down.x, first.y - right.y + far.y - down.y};
    const Point right_edge{right.x - far.x, right.y - far.y};
    const Point bottom_edge{down.x - far.x, down.y - far.y};
    if (const double turn = cross(right_edge, bottom_edge); turn != 0) {
      g_ = cross(bend, bottom_edge) / turn;
      h_ = cross(right_edge, bend) / turn;
    }
    // No view of a rectangle is concave or flat. Then three corners decide.
    if (!std::isfinite(g_ + h_) || std::min({g_, h_, g_ + h_}) <= -1) g_ = h_ = 0;
    x_ = {right.x * (1 + g_) - first.x, down.x * (1 + h_) - first.x, first.x};
    y_ = {right.y * (1 + g_) - first.y, down.y * (1 + h_) - first.y, first.y};
  }

  auto operator()(double u, double v) const -> std::pair<double, double> {
    const double scale = 1 / (g_ * u + h_ * v + 1);
    return {(x_[0] * u + x_[1] * v + x_[2]) * scale, (y_[0] * u + y_[1] * v + y_[2]) * scale};
  }

 private:
  std::array<double, 3> x_{};
  std::array<double, 3> y_{};
  double g_ = 0;
  double h_ = 0;
};

/// The pixels on either side of a coordinate.
struct Neighbours {
  std::int64_t before;
  std::int64_t after;
  float share;  ///< Of the one after.
};

auto neighbours_of(double at, std::int64_t size) -> Neighbours {
  const double inside = at > 0.5 ? std::min(at - 0.5, static_cast<double>(size - 1)) : 0;
  const auto before = static_cast<std::int64_t>(inside);
  return {before, std::min(before + 1, size - 1), static_cast<float>(inside - static_cast<double>(before))};
}

auto mix(float from, float to, float share) -> float { return from + (to - from) * share; }

void warp(const Picture& picture, const Corners& corners, ImageSize size, std::uint8_t* levels) {
  const Perspective view{corners};
  const auto centre = [](std::int64_t at, std::int64_t of) {
    return (static_cast<double>(at) + 0.5) / static_cast<double>(of);
  };
  for (std::int64_t row = 0; row < size.height; ++row) {
    for (std::int64_t column = 0; column < size.width; ++column) {
      const auto [at_x, at_y] = view(centre(column, size.width), centre(row, size.height));
      const Neighbours x = neighbours_of(at_x, picture.size.width);
      const Neighbours y = neighbours_of(at_y, picture.size.height);
      for (std::int64_t channel = 0; channel < Picture::channels; ++channel) {
        const auto along = [&](std::int64_t line) {
          return mix(picture.at(line, x.before)[channel], picture.at(line, x.after)[channel], x.share);
        };
        // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative.
        *levels++ = static_cast<std::uint8_t>(mix(along(y.before), along(y.after), y.share) + 0.5F);
      }
    }
  }
}

auto is_whole_pixels(const Corners& corners, ImageSize picture) -> bool {
  const Corners snapped = snap_to_pixels({corners[0].x, corners[0].y, corners[2].x, corners[2].y}, picture);
  return std::ranges::equal(corners, snapped,
                            [](Point one, Point other) { return one.x == other.x && one.y == other.y; });
}

}  // namespace

auto snap_to_pixels(const Box& box, ImageSize picture) -> Corners {
  const auto snap = [](float from, float to, std::int64_t pixels) {
    const auto size = static_cast<float>(pixels);
    const float first = std::clamp(std::round(from), 0.0F, size - 1);
    return std::pair{first, std::clamp(std::round(to), first + 1, size)};
  };
  const auto [left, right] = snap(box.left, box.right, picture.width);
  const auto [top, bottom] = snap(box.top, box.bottom, picture.height);
  return {{{left, top}, {right, top}, {right, bottom}, {left, bottom}}};
}

auto size_of_crop(const Corners& corners) -> ImageSize {
  const auto edge = [&](std::size_t from) {
    const Point one = corners[from];
    const Point other = corners[(from + 1) % corners.size()];
    constexpr double beyond_any_limit = 1e9;
    const double length = std::hypot(double{one.x} - other.x, double{one.y} - other.y);
    return std::llround(std::clamp(length, 1.0, beyond_any_limit));
  };
  return {std::max(edge(1), edge(3)), std::max(edge(0), edge(2))};
}

void crop(const Picture& picture, const Corners& corners, std::uint8_t* levels) {
  const ImageSize size = size_of_crop(corners);
  if (!is_whole_pixels(corners, picture.size)) {
    warp(picture, corners, size, levels);
    return;
  }
  const auto top = static_cast<std::int64_t>(corners[0].y);
  const auto left = static_cast<std::int64_t>(corners[0].x);
  for (std::int64_t row = 0; row < size.height; ++row) {
    levels = std::copy_n(picture.at(top + row, left), size.width * Picture::channels, levels);
  }
}

}  // namespace portico
