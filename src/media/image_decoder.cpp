#include "media/image_decoder.h"

#include "base/text.h"

namespace portico {

auto make_image_decoder(Bytes file) -> Result<std::unique_ptr<ImageDecoder>> {
  constexpr std::string_view remedy = "send a JPEG, PNG, WebP or BMP file";
  if (file.empty()) return invalid("the image is empty; {}", remedy);
  const auto format = sniff_image_format(file);
  if (!format) return invalid("bytes that begin {} are not an image; {}", quote(as_text(file).substr(0, 16)), remedy);
  switch (*format) {
    case ImageFormat::jpeg:
      return make_jpeg_decoder(file);
    case ImageFormat::png:
      return make_png_decoder(file);
    case ImageFormat::webp:
      return make_webp_decoder(file);
    case ImageFormat::bmp:
      return make_bmp_decoder(file);
    default:
      return invalid("{} images are not supported; {}", name_of(*format), remedy);
  }
}

auto damaged(ImageFormat format, std::string_view cause) -> Failure {
  return invalid("the {} file is truncated or corrupt: {}", name_of(format), cause);
}

}  // namespace portico
