#pragma once

#include <cstddef>
#include <memory>

#include "base/bytes.h"
#include "base/result.h"
#include "media/image_format.h"
#include "media/image_settings.h"
#include "media/orientation.h"
#include "media/pixel.h"

namespace portico {

struct ImageHeader {
  ImageSize stored;
  Orientation orientation;
  std::size_t max_reduction = 1;         ///< The decoder can shrink the picture by powers of two up to this.
  std::size_t held_bytes_per_pixel = 0;  ///< At most, for files that cannot be decoded a few rows at a time.
};

/// Reads one file's rows from top to bottom, as stored. Call `start`, `read_row` for any rows in rising order, then
/// `finish`, and nothing after a failure. The file must outlive its decoder.
class ImageDecoder {
 public:
  ImageDecoder() = default;
  ImageDecoder(const ImageDecoder&) = delete;
  auto operator=(const ImageDecoder&) -> ImageDecoder& = delete;
  virtual ~ImageDecoder() = default;

  /// Comes first, and takes no memory for pixels.
  virtual auto read_header() -> Result<ImageHeader> = 0;

  /// Divides both sides by `reduction`, rounding up. Returns the columns that rows will hold: `wanted`, or more.
  virtual auto start(std::size_t reduction, Interval wanted) -> Result<Interval> = 0;

  virtual auto read_row(std::size_t row, Pixel* pixels) -> Result<void> = 0;

  /// Checks the rows that were not wanted, so that whether a file is refused does not depend on the crop.
  virtual auto finish() -> Result<void> { return {}; }
};

/// Chooses by the file's first bytes, and refuses other formats by name.
auto make_image_decoder(Bytes file) -> Result<std::unique_ptr<ImageDecoder>>;

auto make_jpeg_decoder(Bytes file) -> std::unique_ptr<ImageDecoder>;
auto make_png_decoder(Bytes file) -> std::unique_ptr<ImageDecoder>;
auto make_webp_decoder(Bytes file) -> std::unique_ptr<ImageDecoder>;
auto make_bmp_decoder(Bytes file) -> std::unique_ptr<ImageDecoder>;

/// The failure of every decoder.
auto damaged(ImageFormat format, std::string_view cause) -> Failure;

inline constexpr std::string_view ends_early = "it ends before the picture does";

}  // namespace portico
