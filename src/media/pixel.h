#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace portico {

/// Red, green, blue and a fourth that is ignored. Every picture takes this form, so a pixel fills a 128-bit vector.
inline constexpr std::size_t pixel_lanes = 4;
using Pixel = std::array<std::uint8_t, pixel_lanes>;
using FloatPixel = std::array<float, pixel_lanes>;

/// A run of rows or columns.
struct Interval {
  std::size_t first = 0;
  std::size_t count = 0;

  auto end() const -> std::size_t { return first + count; }
};

}  // namespace portico
