#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "media/image_geometry.h"
#include "media/image_settings.h"
#include "media/pixel.h"

namespace portico {

/// A resize along one axis. Each output pixel is a weighted sum of `count` consecutive source pixels.
struct Taps {
  std::size_t count = 0;
  std::vector<std::size_t> first;  ///< For each output pixel. Rises, or falls if the axis is mirrored.
  std::vector<float> weights;      ///< `count` for each output pixel.

  auto weights_of(std::size_t output) const -> std::span<const float> { return {&weights[output * count], count}; }

  /// The source pixels that any output uses.
  auto source() const -> Interval;
};

/// One axis of a stored picture.
struct SourceAxis {
  std::size_t size = 0;
  std::size_t reduction = 1;  ///< The decoder gives one pixel for this many.
  bool mirrored = false;
};

/// Taps for the kept pixels, in upright order, over the decoder's pixels, in stored order.
auto make_taps(const SourceAxis& source, const AxisPlacement& placement, ImageFilter filter, bool antialias) -> Taps;

}  // namespace portico
