#pragma once

// The loops that touch every pixel, compiled for each instruction set and chosen at run time.

#include <cstddef>
#include <span>

#include "media/channel_map.h"
#include "media/pixel.h"
#include "media/taps.h"
#include "tensor/dtype.h"

namespace portico {

/// Kernels read and write lines of pixels in whole blocks, so every line is allocated with `padded` pixels.
inline constexpr std::size_t pixel_block = 16;
constexpr auto padded(std::size_t pixels) -> std::size_t {
  return (pixels + pixel_block - 1) / pixel_block * pixel_block;
}

/// Sets red, green and blue to their ITU-R BT.601 luma.
void make_gray(Pixel* line, std::size_t pixels);

/// The weighted sum of `rows`.
void blend_rows(std::span<const Pixel* const> rows, const float* weights, std::size_t pixels, FloatPixel* out);
void blend_rows(std::span<const FloatPixel* const> rows, const float* weights, std::size_t pixels, FloatPixel* out);

/// Resizes one line.
void blend_columns(const FloatPixel* line, const Taps& taps, FloatPixel* out);

/// Rounds to whole levels from 0 to 255.
void quantize(FloatPixel* line, std::size_t pixels);

/// Quantizes, maps and lays out a line. Planes are `plane_stride` values apart. Writes exactly `pixels` pixels.
void normalize(const FloatPixel* line, std::size_t pixels, const ChannelMap& map, float* out, std::size_t plane_stride);

/// Stores exactly `values` as `type`, rounded to nearest. They must be within its range.
void store_as(DType type, std::span<const float> values, std::byte* out);

}  // namespace portico
