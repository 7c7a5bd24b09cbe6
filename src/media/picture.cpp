#include "media/picture.h"

#include "media/image_decoder.h"

namespace portico {
namespace {

class PictureReader final : public ImageDecoder {
 public:
  explicit PictureReader(Picture picture) : picture_{picture} {}

  auto read_header() -> Result<ImageHeader> override { return ImageHeader{picture_.size}; }

  auto start(std::size_t, Interval wanted) -> Result<Interval> override { return columns_ = wanted; }

  auto read_row(std::size_t row, Pixel* pixels) -> Result<void> override {
    const std::uint8_t* from = picture_.at(static_cast<std::int64_t>(row), static_cast<std::int64_t>(columns_.first));
    for (Pixel& pixel : std::span{pixels, columns_.count}) {
      pixel = {from[0], from[1], from[2]};
      from += Picture::channels;
    }
    return {};
  }

 private:
  Picture picture_;
  Interval columns_;
};

}  // namespace

auto Picture::in(const Tensor& pictures, std::int64_t row) -> Picture {
  const ImageSize size{pictures.shape[1], pictures.shape[2]};
  return {pictures.values<std::uint8_t>().data() + row * size.height * size.width * channels, size};
}

auto make_picture_reader(Picture picture) -> std::unique_ptr<ImageDecoder> {
  return std::make_unique<PictureReader>(picture);
}

}  // namespace portico
