#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <vector>

#include "media/image_decoder.h"

namespace portico {
namespace {

constexpr std::size_t file_header_size = 14;
constexpr std::size_t core_header_size = 12;  // OS/2's, with 16-bit sides and three bytes to a colour.
constexpr std::size_t info_header_size = 40;

enum class Compression : std::uint32_t { none = 0, rle8 = 1, rle4 = 2, bit_fields = 3, alpha_bit_fields = 6 };

/// Takes a little-endian number of up to four bytes. Bytes past the end count as zero.
auto take_number(Bytes& rest, std::size_t size) -> std::uint32_t {
  std::uint32_t number = 0;
  for (int shift = 0; const std::byte byte : take_up_to(rest, size)) {
    number |= std::to_integer<std::uint32_t>(byte) << shift;
    shift += 8;
  }
  return number;
}

/// The palette index at `position` among those packed into `bytes`, highest bits first.
auto packed_index(Bytes bytes, std::size_t position, std::size_t bits) -> std::uint8_t {
  const std::size_t bit = position * bits;
  return std::to_integer<unsigned>(bytes[bit / 8]) >> (8 - bits - bit % 8) & ((1U << bits) - 1);
}

/// The bits of a pixel under `mask`, stretched to 0..255.
auto level_under(std::uint32_t mask, std::uint32_t pixel) -> std::uint8_t {
  return mask == 0 ? 0 : std::uint64_t{pixel & mask} * 255 / mask;
}

/// Expands run-length coded rows to one index a pixel. Pixels that the file skips keep index 0.
auto expand_runs(Bytes rest, std::size_t bits, std::size_t height, std::size_t width)
    -> Result<std::vector<std::byte>> {
  enum Escape { end_of_row, end_of_picture, jump };
  std::vector<std::byte> indices(height * width);
  std::size_t x = 0;
  std::size_t y = 0;
  const auto put = [&](std::size_t count, Bytes packed) {
    // Some encoders let a run cover the row's padding too.
    for (std::size_t i = 0; i < count && x < width; ++i, ++x)
      indices[y * width + x] = std::byte{packed_index(packed, i % (packed.size() * 8 / bits), bits)};
  };
  while (y < height && (y + 1 < height || x < width)) {
    if (rest.size() < 2) return damaged(ImageFormat::bmp, ends_early);
    if (const std::size_t run = take_number(rest, 1); run > 0) {
      put(run, take_up_to(rest, 1));
      continue;
    }
    const std::size_t code = take_number(rest, 1);
    if (code == end_of_picture) break;
    if (code == end_of_row) {
      x = 0;
      ++y;
      continue;
    }
    const std::size_t size = code == jump ? 2 : (code * bits + 15) / 16 * 2;
    if (rest.size() < size) return damaged(ImageFormat::bmp, ends_early);
    if (code == jump) {
      x += take_number(rest, 1);
      y += take_number(rest, 1);
    } else {
      put(code, take_up_to(rest, size));
    }
  }
  return indices;
}

class BmpDecoder final : public ImageDecoder {
 public:
  explicit BmpDecoder(Bytes file) : file_{file} {}

  auto read_header() -> Result<ImageHeader> override {
    Bytes rest = file_;
    take_up_to(rest, file_header_size - 4);
    const std::size_t pixels_at = take_number(rest, 4);
    const std::size_t header_size = take_number(rest, 4);
    if (header_size < core_header_size) return damaged(ImageFormat::bmp, "its header is too short");
    if (file_header_size + header_size > file_.size() || pixels_at > file_.size())
      return damaged(ImageFormat::bmp, ends_early);
    if (pixels_at < file_header_size + header_size) return damaged(ImageFormat::bmp, "its pixels overlap its header");

    Bytes fields = take_up_to(rest, header_size - 4);  // Those that an older header lacks read as zero.
    const bool core = header_size == core_header_size;
    const std::int64_t width = static_cast<std::int32_t>(take_number(fields, core ? 2 : 4));
    const std::int64_t height = static_cast<std::int32_t>(take_number(fields, core ? 2 : 4));
    take_up_to(fields, 2);  // Planes.
    bits_ = take_number(fields, 2);
    compression_ = Compression{take_number(fields, 4)};
    if (width <= 0 || height == 0) return damaged(ImageFormat::bmp, "its header declares no pixels");
    if (!is_known_kind())
      return invalid("BMP images with {} bits a pixel and compression {} are not supported; send a plain BMP or a PNG",
                     bits_, std::to_underlying(compression_));
    width_ = width;
    height_ = std::abs(height);
    bottom_up_ = height > 0;

    rows_ = file_.subspan(pixels_at);
    stride_ = (width_ * bits_ + 31) / 32 * 4;
    if (!has_runs() && !holds_every_row()) return damaged(ImageFormat::bmp, ends_early);
    const Bytes headers = file_.first(pixels_at);
    PORTICO_TRY(bits_ <= 8 ? read_palette(headers.subspan(file_header_size + header_size), core ? 3 : 4)
                           : read_masks(headers));
    return ImageHeader{.stored = {std::abs(height), width}, .held_bytes_per_pixel = has_runs() ? 1UZ : 0UZ};
  }

  auto start(std::size_t, Interval wanted) -> Result<Interval> override {
    if (has_runs()) {
      PORTICO_ASSIGN(expanded_, expand_runs(rows_, bits_, height_, width_));
      rows_ = expanded_;
      stride_ = width_;
      bits_ = 8;
    }
    return columns_ = wanted;
  }

  auto read_row(std::size_t row, Pixel* pixels) -> Result<void> override {
    const Bytes bytes = rows_.subspan((bottom_up_ ? height_ - 1 - row : row) * stride_);
    const auto fill = [&](auto pixel_at) {
      for (std::size_t i = 0; i < columns_.count; ++i) pixels[i] = pixel_at(columns_.first + i);
    };
    const std::size_t size = bits_ / 8;
    if (bits_ <= 8) {
      fill([&](std::size_t x) { return palette_[packed_index(bytes, x, bits_)]; });
    } else if (bits_ >= 24 && masks_ == byte_masks) {
      fill([&](std::size_t x) { return from_bgr(bytes.subspan(x * size)); });
    } else {
      fill([&](std::size_t x) {
        Bytes rest = bytes.subspan(x * size);
        const std::uint32_t pixel = take_number(rest, size);
        return Pixel{level_under(masks_[0], pixel), level_under(masks_[1], pixel), level_under(masks_[2], pixel)};
      });
    }
    return {};
  }

 private:
  using Masks = std::array<std::uint32_t, 3>;
  static constexpr Masks byte_masks{0xFF0000, 0xFF00, 0xFF};
  static constexpr Masks five_bit_masks{0x7C00, 0x3E0, 0x1F};

  static auto from_bgr(Bytes bgr) -> Pixel {
    return {std::to_underlying(bgr[2]), std::to_underlying(bgr[1]), std::to_underlying(bgr[0])};
  }

  auto has_runs() const -> bool { return compression_ == Compression::rle8 || compression_ == Compression::rle4; }

  auto is_known_kind() const -> bool {
    switch (compression_) {
      case Compression::none:
        return bits_ == 24 || (std::has_single_bit(bits_) && bits_ <= 32);
      case Compression::rle8:
        return bits_ == 8;
      case Compression::rle4:
        return bits_ == 4;
      case Compression::bit_fields:
      case Compression::alpha_bit_fields:
        return bits_ == 16 || bits_ == 32;
    }
    return false;
  }

  /// The last row may lack its padding.
  auto holds_every_row() const -> bool {
    const std::size_t last_row = (width_ * bits_ + 7) / 8;
    return rows_.size() >= last_row && (rows_.size() - last_row) / stride_ >= height_ - 1;
  }

  auto read_palette(Bytes rest, std::size_t entry_size) -> Result<void> {
    if (rest.size() < entry_size) return damaged(ImageFormat::bmp, "it has no palette");
    for (Pixel& color : palette_)
      if (rest.size() >= entry_size) color = from_bgr(take_up_to(rest, entry_size));
    return {};
  }

  auto read_masks(Bytes headers) -> Result<void> {
    masks_ = bits_ == 16 ? five_bit_masks : byte_masks;
    if (compression_ == Compression::none) return {};
    take_up_to(headers, file_header_size + info_header_size);
    if (headers.size() < sizeof masks_) return damaged(ImageFormat::bmp, "it has no colour masks");
    for (std::uint32_t& mask : masks_) mask = take_number(headers, 4);
    return {};
  }

  Bytes file_;
  std::size_t width_ = 0;
  std::size_t height_ = 0;
  bool bottom_up_ = true;
  std::size_t bits_ = 0;
  Compression compression_ = Compression::none;
  std::array<Pixel, 256> palette_{};
  Masks masks_{};
  Bytes rows_;
  std::size_t stride_ = 0;
  std::vector<std::byte> expanded_;
  Interval columns_;
};

}  // namespace

auto make_bmp_decoder(Bytes file) -> std::unique_ptr<ImageDecoder> { return std::make_unique<BmpDecoder>(file); }

}  // namespace portico
