#include "media/image_format.h"

#include <algorithm>
#include <array>
#include <utility>

namespace portico {
namespace {

using namespace std::string_view_literals;
using enum ImageFormat;

constexpr std::array names{"JPEG"sv,    "PNG"sv,       "WebP"sv, "BMP"sv, "GIF"sv, "TIFF"sv, "HEIC"sv,  "AVIF"sv,
                           "JPEG XL"sv, "JPEG 2000"sv, "SVG"sv,  "PDF"sv, "ICO"sv, "PSD"sv,  "Netpbm"sv};
static_assert(names.size() == std::to_underlying(netpbm) + 1);

struct Magic {
  ImageFormat format;
  std::string_view pattern;  ///< '?' stands for any byte.

  auto begins(std::string_view file) const -> bool {
    return std::ranges::equal(pattern, file.substr(0, pattern.size()),
                              [](char wanted, char found) { return wanted == '?' || wanted == found; });
  }
};

// Each pattern has a byte that JSON cannot have in that place.
constexpr std::array magics{
    Magic{jpeg, "\xFF\xD8\xFF"sv},
    Magic{png, "\x89PNG"sv},
    Magic{webp, "RIFF????WEBP"sv},
    Magic{bmp, "BM?????????????\0\0\0"sv},
    Magic{gif, "GIF8?a"sv},
    Magic{tiff, "II?\0"sv},
    Magic{tiff, "MM\0"sv},
    Magic{avif, "\0\0??ftypavi"sv},
    Magic{heic, "\0\0??ftyphe"sv},
    Magic{heic, "\0\0??ftypm?f1"sv},
    Magic{jpeg_xl, "\xFF\x0A"sv},
    Magic{jpeg_xl, "\0\0\0\x0CJXL "sv},
    Magic{jpeg_2000, "\xFF\x4F\xFF\x51"sv},
    Magic{jpeg_2000, "\0\0\0\x0CjP  "sv},
    Magic{pdf, "%PDF-"sv},
    Magic{ico, "\0\0\1\0?\0"sv},
    Magic{psd, "8BPS"sv},
    Magic{netpbm, "P?\n"sv},
};

auto is_svg(std::string_view file) -> bool {
  const std::string_view opening = file.substr(0, 1024);
  const std::size_t first = opening.find_first_not_of("\xEF\xBB\xBF \t\r\n");
  return first != std::string_view::npos && opening[first] == '<' && opening.contains("<svg");
}

}  // namespace

auto sniff_image_format(Bytes file) -> std::optional<ImageFormat> {
  for (const Magic& magic : magics)
    if (magic.begins(as_text(file))) return magic.format;
  return is_svg(as_text(file)) ? std::optional{svg} : std::nullopt;
}

auto name_of(ImageFormat format) -> std::string_view { return names[std::to_underlying(format)]; }

}  // namespace portico
