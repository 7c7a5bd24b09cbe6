#pragma once

// From the map of a text detector such as DBNet, which scores each pixel, to lines of text.

#include <cstddef>
#include <span>
#include <vector>

#include "media/image_settings.h"
#include "media/rectangle.h"
#include "media/region_settings.h"

namespace portico {

struct Region {
  Rectangle rectangle;
  float score = 0;
};

/// The most memory that `find_regions` takes for each pixel of the map.
inline constexpr std::size_t region_bytes_per_pixel = 32;

/// A rectangle around each patch of touching pixels, in reading order: by lines from the top, allowing for the tilt
/// of the page, and from the left within a line. Sides of the map must be under 2^31.
auto find_regions(std::span<const float> map, ImageSize size, const RegionSettings& settings) -> std::vector<Region>;

}  // namespace portico
