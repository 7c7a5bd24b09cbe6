#pragma once

#include <cstddef>

namespace portico {

/// How a map of probabilities becomes regions. The defaults are PaddleOCR's.
struct RegionSettings {
  double threshold = 0.3;  ///< A pixel above this is part of a region.
  double min_score = 0.6;  ///< For the mean probability of a region's pixels.
  double expand = 1.5;     ///< Each edge moves out by this times the rectangle's area over its perimeter.
  std::size_t max_regions = 1000;

  auto operator==(const RegionSettings&) const -> bool = default;
};

}  // namespace portico
