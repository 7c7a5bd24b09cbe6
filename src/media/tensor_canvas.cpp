#include "media/tensor_canvas.h"

#include <cstring>

#include "media/pixel_kernels.h"

namespace portico {
namespace {

/// `cell_size` is a number, or a constant that turns each copy into one move.
void scatter(const std::byte* cells, std::size_t count, auto cell_size, std::byte* out, std::size_t stride) {
  for (std::size_t i = 0; i < count; ++i) std::memcpy(out + i * stride, cells + i * cell_size, cell_size);
}

template <std::size_t Size>
constexpr std::integral_constant<std::size_t, Size> constant;

}  // namespace

TensorCanvas::TensorCanvas(std::byte* data, DType type, ImageSize size, const ChannelMap& map)
    : data_{data},
      type_{type},
      height_(size.height),
      width_(size.width),
      map_{map},
      planes_{map.interleaved ? 1 : map.channels},
      cell_size_{map.channels / planes_ * width_of(type)} {}

auto TensorCanvas::address(std::size_t plane, std::size_t y, std::size_t x) const -> std::byte* {
  return data_ + ((plane * height_ + y) * width_ + x) * cell_size_;
}

void TensorCanvas::write_row(std::size_t y, Interval columns, const FloatPixel* line) {
  if (columns.count == 0) return;
  if (type_ == DType::f32) {
    normalize(line, columns.count, map_, reinterpret_cast<float*>(address(0, y, columns.first)), height_ * width_);
    return;
  }
  values_.resize(columns.count * map_.channels);
  normalize(line, columns.count, map_, values_.data(), columns.count);
  const std::size_t per_plane = values_.size() / planes_;
  for (std::size_t plane = 0; plane < planes_; ++plane)
    store_as(type_, std::span{values_}.subspan(plane * per_plane, per_plane), address(plane, y, columns.first));
}

void TensorCanvas::write_column(std::size_t x, Interval rows, const FloatPixel* line) {
  values_.resize(rows.count * map_.channels);
  normalize(line, rows.count, map_, values_.data(), rows.count);
  const auto* cells = reinterpret_cast<const std::byte*>(values_.data());
  if (type_ != DType::f32) {
    cells_.resize(values_.size() * width_of(type_));
    store_as(type_, values_, cells_.data());
    cells = cells_.data();
  }
  for (std::size_t plane = 0; plane < planes_; ++plane, cells += rows.count * cell_size_) {
    const auto copy = [&](auto size) {
      scatter(cells, rows.count, size, address(plane, rows.first, x), width_ * cell_size_);
    };
    switch (cell_size_) {
      case 3:
        copy(constant<3>);
        break;
      case 4:
        copy(constant<4>);
        break;
      case 12:
        copy(constant<12>);
        break;
      default:
        copy(cell_size_);
    }
  }
}

void TensorCanvas::fill_around(const Placement& picture, float level) {
  const Interval rows{picture.y.offset, picture.y.kept.count};
  const Interval columns{picture.x.offset, picture.x.kept.count};
  if (rows.count == height_ && columns.count == width_) return;
  const std::vector<FloatPixel> border(padded(width_), {level, level, level});
  for (std::size_t y = 0; y < height_; ++y) {
    if (y < rows.first || y >= rows.end()) {
      write_row(y, {0, width_}, border.data());
    } else {
      write_row(y, {0, columns.first}, border.data());
      write_row(y, {columns.end(), width_ - columns.end()}, border.data());
    }
  }
}

}  // namespace portico
