#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "backend/signature.h"
#include "base/result.h"
#include "media/image_settings.h"
#include "tensor/shape.h"

namespace portico {

/// What each dimension of a model's input means.
struct ImageAxes {
  ImageLayout layout = ImageLayout::nchw;
  std::optional<std::int64_t> batch;  ///< Absent if there is no such dimension. May be `any_size`.
  bool has_channel_axis = true;
  std::int64_t channels = 3;
  ImageSize size;     ///< Either side may be `any_size`.
  SizeRange heights;  ///< The bounds of a side that is.
  SizeRange widths;

  /// `size`, with each bounded side as near to the picture's as it may be.
  auto size_for(ImageSize picture) const -> ImageSize;

  auto shape_for(std::size_t pictures, ImageSize settled) const -> Shape;
};

/// Fails if the input cannot hold pictures, or if the shape and the settings leave the meaning open.
auto find_image_axes(const TensorSpec& spec, const ImageSettings& settings) -> Result<ImageAxes>;

}  // namespace portico
