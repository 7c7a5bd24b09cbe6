#pragma once

#include <cstddef>
#include <vector>

#include "media/channel_map.h"
#include "media/image_geometry.h"
#include "media/pixel.h"
#include "tensor/dtype.h"

namespace portico {

/// One picture's part of a tensor, which takes lines of pixels and stores them as the model wants.
class TensorCanvas {
 public:
  TensorCanvas(std::byte* data, DType type, ImageSize size, const ChannelMap& map);

  /// Lines are `padded`.
  void write_row(std::size_t y, Interval columns, const FloatPixel* line);
  void write_column(std::size_t x, Interval rows, const FloatPixel* line);

  /// Paints whatever the picture leaves uncovered.
  void fill_around(const Placement& picture, float level);

 private:
  auto address(std::size_t plane, std::size_t y, std::size_t x) const -> std::byte*;

  std::byte* data_;
  DType type_;
  std::size_t height_;
  std::size_t width_;
  ChannelMap map_;
  std::size_t planes_;
  std::size_t cell_size_;  ///< Bytes of one pixel in one plane.
  std::vector<float> values_;
  std::vector<std::byte> cells_;
};

}  // namespace portico
