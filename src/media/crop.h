#pragma once

// Cutting a part out of a picture. Coordinates must be finite, and the picture must have pixels.

#include <cstdint>

#include "media/boxes.h"
#include "media/picture.h"

namespace portico {

/// The nearest box of whole pixels that lies within the picture and holds at least one.
auto snap_to_pixels(const Box& box, ImageSize picture) -> Corners;

/// That of the longer of each pair of opposite edges, and at least one pixel.
auto size_of_crop(const Corners& corners) -> ImageSize;

/// Fills `levels` with a picture of that size, as if the corners were seen straight on. Past its edges, the picture
/// repeats them.
void crop(const Picture& picture, const Corners& corners, std::uint8_t* levels);

}  // namespace portico
