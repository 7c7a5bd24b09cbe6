#include <algorithm>

#include <webp/decode.h>
#include <webp/demux.h>

#include "base/buffer.h"
#include "media/image_decoder.h"

namespace portico {
namespace {

/// Decodes the first frame, which in an animation may cover only part of the canvas.
class WebpDecoder final : public ImageDecoder {
 public:
  explicit WebpDecoder(Bytes file) : file_{reinterpret_cast<const std::uint8_t*>(file.data()), file.size()} {}

  auto read_header() -> Result<ImageHeader> override {
    const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> chunks{WebPDemux(&file_), WebPDemuxDelete};
    WebPIterator frame{};
    if (!chunks || WebPDemuxGetFrame(chunks.get(), 1, &frame) == 0)
      return damaged(ImageFormat::webp, "its chunks are incomplete or malformed");
    frame_ = frame.fragment;
    rows_ = {static_cast<std::size_t>(frame.y_offset), static_cast<std::size_t>(frame.height)};
    columns_ = {static_cast<std::size_t>(frame.x_offset), static_cast<std::size_t>(frame.width)};
    const std::uint32_t width = WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_WIDTH);
    width_ = width;

    WebPChunkIterator exif{};
    WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &exif);
    return ImageHeader{.stored = {WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_HEIGHT), width},
                       .orientation = read_orientation(std::as_bytes(std::span{exif.chunk.bytes, exif.chunk.size})),
                       .held_bytes_per_pixel = 2 * sizeof(Pixel)};  // The lossless decoder has a copy of its own.
  }

  auto start(std::size_t, Interval) -> Result<Interval> override {
    const std::size_t stride = columns_.count * sizeof(Pixel);
    pixels_ = Buffer::allocate(rows_.count * stride);
    const auto out = pixels_.as<std::uint8_t>();
    if (!WebPDecodeRGBAInto(frame_.bytes, frame_.size, out.data(), out.size(), static_cast<int>(stride)))
      return damaged(ImageFormat::webp, "its pixels cannot be decoded");
    return Interval{0, width_};
  }

  auto read_row(std::size_t row, Pixel* pixels) -> Result<void> override {
    const bool in_frame = row >= rows_.first && row < rows_.end();
    if (!in_frame || columns_.count < width_) std::fill_n(pixels, width_, Pixel{});
    if (in_frame)
      std::copy_n(&pixels_.as<Pixel>()[(row - rows_.first) * columns_.count], columns_.count, pixels + columns_.first);
    return {};
  }

 private:
  WebPData file_;
  WebPData frame_{};
  std::size_t width_ = 0;
  Interval rows_;
  Interval columns_;
  Buffer pixels_;
};

}  // namespace

auto make_webp_decoder(Bytes file) -> std::unique_ptr<ImageDecoder> { return std::make_unique<WebpDecoder>(file); }

}  // namespace portico
