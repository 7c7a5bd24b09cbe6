#pragma once

#include <optional>
#include <string_view>

#include "base/bytes.h"

namespace portico {

/// The first four can be decoded. The rest are known so that they can be refused by name.
enum class ImageFormat { jpeg, png, webp, bmp, gif, tiff, heic, avif, jpeg_xl, jpeg_2000, svg, pdf, ico, psd, netpbm };

/// Goes by the first bytes of `file` alone.
auto sniff_image_format(Bytes file) -> std::optional<ImageFormat>;

/// "JPEG", "WebP".
auto name_of(ImageFormat format) -> std::string_view;

/// True for any known format, decodable or not, and never for JSON.
inline auto looks_like_image(Bytes file) -> bool { return sniff_image_format(file).has_value(); }

}  // namespace portico
