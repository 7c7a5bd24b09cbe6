#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "media/image_settings.h"
#include "tensor/tensor.h"

namespace portico {

class ImageDecoder;

/// A view of a decoded picture: rows of red, green and blue levels.
struct Picture {
  static constexpr std::int64_t channels = 3;

  const std::uint8_t* levels = nullptr;
  ImageSize size;

  /// One row of UINT8 [N, height, width, 3].
  static auto in(const Tensor& pictures, std::int64_t row) -> Picture;

  auto at(std::int64_t y, std::int64_t x) const -> const std::uint8_t* {
    return levels + (y * size.width + x) * channels;
  }
};

/// Lets a decoded picture be resampled as a file is.
auto make_picture_reader(Picture picture) -> std::unique_ptr<ImageDecoder>;

}  // namespace portico
