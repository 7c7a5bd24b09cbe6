#pragma once

#include <array>
#include <cstddef>

#include "base/result.h"
#include "media/image_axes.h"
#include "media/image_settings.h"
#include "tensor/dtype.h"

namespace portico {

/// Turns a pixel into a model's channels: value = level * scale + offset.
struct ChannelMap {
  std::size_t channels = 3;
  bool reversed = false;  ///< Blue comes first.
  bool interleaved = false;
  std::array<float, 3> scale{1, 1, 1};
  std::array<float, 3> offset{};
};

/// Fails unless `type` can hold every level of a picture under these settings.
auto map_channels(DType type, const ImageAxes& axes, const ImageSettings& settings) -> Result<ChannelMap>;

}  // namespace portico
