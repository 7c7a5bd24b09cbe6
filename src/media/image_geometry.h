#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/result.h"
#include "media/image_settings.h"
#include "media/pixel.h"

namespace portico {

/// Along one axis: the picture's pixels `taken` are resized to `resized` pixels, of which `kept` land in the input from
/// `offset` on.
struct AxisPlacement {
  std::size_t resized = 0;
  Interval kept;
  std::size_t offset = 0;
  Interval taken;
};

struct Placement {
  AxisPlacement y;
  AxisPlacement x;
};

/// Refuses a picture that does not hold the settings' region.
auto check_region(ImageSize picture, const ImageSettings& settings) -> Result<void>;

/// The size of that region, or else of the picture.
auto taken_size(ImageSize picture, const ImageSettings& settings) -> ImageSize;

/// Where an upright picture goes in the model's input. Crops round as torchvision's do, letterboxes as Ultralytics'.
auto place(ImageSize picture, ImageSize input, const ImageSettings& settings) -> Placement;

/// Replaces sides of `input` that are `any_size`: both by the picture's own, one by what keeps its proportions.
auto settle_size(ImageSize picture, ImageSize input) -> ImageSize;

/// The same, with those sides then shrunk to at most `max_side` and rounded to the nearest `multiple`, which is no more
/// than that.
auto settle_size(ImageSize picture, ImageSize input, std::optional<std::int64_t> max_side, std::int64_t multiple)
    -> ImageSize;

/// Rows and filters take memory in proportion to a side, whatever the area.
inline constexpr std::int64_t max_image_side = 1'000'000;

/// Refuses a picture with no pixels, too many, or too long a side.
auto check_image_size(ImageSize size, std::size_t max_pixels) -> Result<void>;

}  // namespace portico
