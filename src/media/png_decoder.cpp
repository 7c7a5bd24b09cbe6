#include <algorithm>
#include <csetjmp>
#include <string>

#include <png.h>

#include "base/buffer.h"
#include "media/image_decoder.h"

namespace portico {
namespace {

/// libpng inflates whatever follows the last row, only to throw it away.
constexpr std::size_t max_surplus_bytes = 32UZ << 10;

/// libpng would reach a chunk that follows the pixels too late.
auto find_exif(Bytes file) -> Bytes {
  constexpr std::size_t signature = 8;
  constexpr std::size_t length_and_type = 8;
  constexpr std::size_t checksum = 4;
  take_up_to(file, signature);
  while (file.size() >= length_and_type) {
    const Bytes head = take_up_to(file, length_and_type);
    const Bytes data = take_up_to(file, png_get_uint_32(reinterpret_cast<png_const_bytep>(head.data())));
    if (as_text(head).ends_with("eXIf")) return data;
    if (as_text(head).ends_with("IEND")) break;
    take_up_to(file, checksum);
  }
  return {};
}

class PngDecoder final : public ImageDecoder {
 public:
  explicit PngDecoder(Bytes file)
      : rest_{file},
        png_{png_create_read_struct(PNG_LIBPNG_VER_STRING, this, escape, [](png_structp, png_const_charp) {})},
        info_{png_create_info_struct(png_)} {}

  ~PngDecoder() override { png_destroy_read_struct(&png_, &info_, nullptr); }

  auto read_header() -> Result<ImageHeader> override {
    if (!info_) return fail(Errc::unavailable, "there is no memory to decode a PNG file");
    const Bytes exif = find_exif(rest_);
    PORTICO_TRY(guarded([&] {
      png_set_read_fn(png_, this, supply);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);             // Ours give clearer refusals.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // Inflate no text and no profile.
      png_read_info(png_, info_);
    }));
    width_ = png_get_image_width(png_, info_);
    height_ = png_get_image_height(png_, info_);
    interlaced_ = png_get_interlace_type(png_, info_) != PNG_INTERLACE_NONE;
    return ImageHeader{.stored = {static_cast<std::int64_t>(height_), static_cast<std::int64_t>(width_)},
                       .orientation = read_orientation(exif),
                       .held_bytes_per_pixel = interlaced_ ? sizeof(Pixel) : 0};
  }

  auto start(std::size_t, Interval) -> Result<Interval> override {
    if (interlaced_) whole_ = Buffer::allocate(height_ * width_ * sizeof(Pixel));
    PORTICO_TRY(guarded([&] {
      png_set_expand(png_);
      png_set_strip_16(png_);
      png_set_gray_to_rgb(png_);
      png_set_filler(png_, 0, PNG_FILLER_AFTER);
      const int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      if (png_get_rowbytes(png_, info_) != width_ * sizeof(Pixel)) png_error(png_, "unexpected kind of pixel");
      if (!interlaced_) return;
      for (int pass = 0; pass < passes; ++pass)
        for (std::size_t row = 0; row < height_; ++row) read_next(whole_row(row));
    }));
    return Interval{0, width_};
  }

  auto read_row(std::size_t row, Pixel* pixels) -> Result<void> override {
    if (interlaced_) {
      std::copy_n(whole_row(row), width_, pixels);
      return {};
    }
    return guarded([&] {
      while (rows_read_ < row) read_next(nullptr);
      read_next(pixels);
    });
  }

  auto finish() -> Result<void> override {
    return guarded([&] {
      while (rows_read_ < height_) read_next(nullptr);
    });
  }

 private:
  auto whole_row(std::size_t row) const -> Pixel* { return &whole_.as<Pixel>()[row * width_]; }

  void read_next(Pixel* pixels) {
    png_read_row(png_, reinterpret_cast<png_bytep>(pixels), nullptr);
    ++rows_read_;
  }

  auto is_past_last_row() const -> bool {
    if (interlaced_) return png_get_current_pass_number(png_) >= PNG_INTERLACE_ADAM7_PASSES;
    return height_ > 0 && png_get_current_row_number(png_) >= height_;
  }

  static void supply(png_structp png, png_bytep destination, std::size_t count) {
    auto& self = *static_cast<PngDecoder*>(png_get_io_ptr(png));
    if (count > self.rest_.size()) png_error(png, ends_early.data());  // NOLINT(*-stringview-data-usage): a literal.
    if (self.is_past_last_row()) self.surplus_bytes_ += count;
    if (self.surplus_bytes_ > max_surplus_bytes) png_error(png, "it has more pixels than its header declares");
    std::ranges::copy(take_up_to(self.rest_, count), reinterpret_cast<std::byte*>(destination));
  }

  [[noreturn]] static void escape(png_structp png, png_const_charp message) {
    static_cast<PngDecoder*>(png_get_error_ptr(png))->error_ = message;
    png_longjmp(png, 1);
  }

  /// `calls` must hold nothing that has a destructor.
  auto guarded(auto calls) -> Result<void> {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): libpng's way to fail.
    if (setjmp(png_jmpbuf(png_)) != 0) return damaged(ImageFormat::png, error_);
    calls();
    return {};
  }

  Bytes rest_;
  std::string error_;
  png_structp png_;
  png_infop info_;
  std::size_t width_ = 0;
  std::size_t height_ = 0;
  bool interlaced_ = false;
  std::size_t rows_read_ = 0;
  std::size_t surplus_bytes_ = 0;
  Buffer whole_;  ///< No row of an interlaced picture is complete until the last passes.
};

}  // namespace

auto make_png_decoder(Bytes file) -> std::unique_ptr<ImageDecoder> { return std::make_unique<PngDecoder>(file); }

}  // namespace portico
