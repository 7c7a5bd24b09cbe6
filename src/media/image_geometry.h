#pragma once

#include <cstddef>

#include "media/image_settings.h"
#include "media/pixel.h"

namespace portico {

/// Along one axis: the picture is resized to `resized` pixels, of which `kept` land in the input from `offset` on.
struct AxisPlacement {
  std::size_t resized = 0;
  Interval kept;
  std::size_t offset = 0;
};

struct Placement {
  AxisPlacement y;
  AxisPlacement x;
};

/// Where an upright picture goes in the model's input. Crops round as torchvision's do, letterboxes as Ultralytics'.
auto place(ImageSize picture, ImageSize input, const ImageSettings& settings) -> Placement;

/// Replaces sides of `input` that are `any_size`: both by the picture's own, one by what keeps its proportions.
auto settle_size(ImageSize picture, ImageSize input) -> ImageSize;

}  // namespace portico
