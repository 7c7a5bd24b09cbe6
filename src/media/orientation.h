#pragma once

#include "base/bytes.h"
#include "media/image_settings.h"

namespace portico {

/// How to stand a stored picture upright: mirror it, then swap its axes.
struct Orientation {
  bool mirror_x = false;
  bool mirror_y = false;
  bool transpose = false;

  auto upright(ImageSize stored) const -> ImageSize {
    return transpose ? ImageSize{stored.width, stored.height} : stored;
  }
};

inline constexpr std::string_view exif_prefix{"Exif\0\0", 6};

/// `exif` may begin with `exif_prefix`. Metadata that cannot be read leaves the picture as stored, as viewers do.
auto read_orientation(Bytes exif) -> Orientation;

}  // namespace portico
