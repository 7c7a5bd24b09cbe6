#pragma once

#include <span>

#include "media/boxes.h"

namespace portico {

/// A rectangle that may be tilted, by up to 45 degrees either way.
struct Rectangle {
  Point centre;
  Point along{1, 0};  ///< The direction of its width, of length 1.
  float width = 0;
  float height = 0;

  auto corners() const -> Corners;
};

/// The rectangle of least area that holds `points`, of which there is at least one. They are sorted by y, then x.
auto smallest_rectangle(std::span<const Point> points) -> Rectangle;

/// A point's coordinates on axes turned so that x points `along`.
inline auto turned(Point point, Point along) -> Point {
  return {point.x * along.x + point.y * along.y, point.y * along.x - point.x * along.y};
}

}  // namespace portico
