#include "media/rectangle.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <vector>

namespace portico {
namespace {

auto turned_back(Point point, Point along) -> Point { return turned(point, {along.x, -along.y}); }

auto bends_outward(Point from, Point by, Point to) -> bool {
  return double{by.x - from.x} * (to.y - from.y) > double{by.y - from.y} * (to.x - from.x);
}

/// Andrew's monotone chain. The first point is also the last.
auto convex_hull(std::span<const Point> points) -> std::vector<Point> {
  std::vector<Point> hull;
  const auto add_side = [&](auto side) {
    const std::size_t fixed = std::max(hull.size(), 1UZ);
    for (const Point next : side) {
      while (hull.size() > fixed && !bends_outward(hull[hull.size() - 2], hull.back(), next)) hull.pop_back();
      hull.push_back(next);
    }
  };
  add_side(points);
  add_side(points.first(points.size() - 1) | std::views::reverse);
  return hull;
}

/// Of the four directions that share this one's axes, that nearest to rightward.
auto most_level(Point direction) -> Point {
  if (std::abs(direction.y) > std::abs(direction.x)) direction = {direction.y, -direction.x};
  const float length = std::copysign(std::hypot(direction.x, direction.y), direction.x);
  return {direction.x / length, direction.y / length};
}

auto enclose(std::span<const Point> hull, Point along) -> Rectangle {
  Point least = turned(hull.front(), along);
  Point most = least;
  for (const Point point : hull) {
    const auto [x, y] = turned(point, along);
    least = {std::min(least.x, x), std::min(least.y, y)};
    most = {std::max(most.x, x), std::max(most.y, y)};
  }
  const Point centre = turned_back({(least.x + most.x) / 2, (least.y + most.y) / 2}, along);
  return {centre, along, most.x - least.x, most.y - least.y};
}

}  // namespace

auto Rectangle::corners() const -> Corners {
  const auto corner = [&](float x, float y) {
    const Point offset = turned_back({x * width / 2, y * height / 2}, along);
    return Point{centre.x + offset.x, centre.y + offset.y};
  };
  return {corner(-1, -1), corner(1, -1), corner(1, 1), corner(-1, 1)};
}

auto smallest_rectangle(std::span<const Point> points) -> Rectangle {
  // One of its sides lies along an edge of the hull.
  const std::vector<Point> hull = convex_hull(points);
  Rectangle best = enclose(hull, {1, 0});
  for (std::size_t at = 1; at < hull.size(); ++at) {
    const Point edge{hull[at].x - hull[at - 1].x, hull[at].y - hull[at - 1].y};
    if (edge.x == 0 || edge.y == 0) continue;
    const Rectangle next = enclose(hull, most_level(edge));
    if (next.width * next.height < best.width * best.height) best = next;
  }
  return best;
}

}  // namespace portico
