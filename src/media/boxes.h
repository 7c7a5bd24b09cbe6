#pragma once

// Coordinates are in pixels from a picture's top left corner, so the first pixel's centre is at (0.5, 0.5).

#include <array>
#include <cstdint>
#include <vector>

#include "media/detect_settings.h"

namespace portico {

struct Point {
  float x = 0;
  float y = 0;
};

/// Top left, top right, bottom right, bottom left.
using Corners = std::array<Point, 4>;

struct Box {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;

  auto values() const -> std::array<float, 4> { return {left, top, right, bottom}; }
};

/// Where a picture lies in a model's input. A crop starts outside it.
struct Frame {
  std::int64_t left = 0;
  std::int64_t top = 0;
  std::int64_t width = 1;
  std::int64_t height = 1;
  std::int64_t own_width = 1;  ///< Before it was resized.
  std::int64_t own_height = 1;

  /// From the input's pixels to the picture's own, and no farther than its edges.
  auto restore(Point point) const -> Point;
  auto restore(const Box& box) const -> Box;
};

struct Candidate {
  Box box;
  float score = 0;
  std::int64_t class_index = 0;
  std::int64_t position = 0;  ///< Among the candidates. Of equal scores, the lower one wins.
};

/// Non-maximum suppression within each class. Gives those that remain, best first. Boxes and scores that are not
/// finite are dropped, and so are all but the best 30,000 candidates, which bounds the time.
auto suppress(std::vector<Candidate> candidates, const DetectSettings& settings) -> std::vector<Candidate>;

}  // namespace portico
