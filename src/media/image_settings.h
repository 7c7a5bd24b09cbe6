#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace portico {

enum class ImageFit { stretch, crop, letterbox };
enum class ImageFilter { bilinear, bicubic, nearest };
enum class ImageLayout { nchw, nhwc };
enum class ImageColor { rgb, bgr, gray };

struct ImageSize {
  std::int64_t height = 0;
  std::int64_t width = 0;

  auto operator==(const ImageSize&) const -> bool = default;
};

/// A part of an upright picture, in its own pixels.
struct ImageRegion {
  ImageSize size;
  std::optional<std::int64_t> top;   ///< Centred if absent.
  std::optional<std::int64_t> left;  ///< Likewise.

  auto operator==(const ImageRegion&) const -> bool = default;
};

/// How a picture becomes a model's input. The defaults are the preset `raw`. `ImageInput::plan` checks the values.
struct ImageSettings {
  std::optional<ImageRegion> region;  ///< It is cut out first, and stands for the picture.
  ImageFit fit = ImageFit::stretch;
  std::optional<ImageSize> size;  ///< For a model that leaves its height or width free.
  bool size_from_file = false;    ///< Without `size`, sides that follow each request get those of the model's file.
  std::optional<std::int64_t> short_side;  ///< Before a crop. Takes precedence over `crop_fraction`.
  std::optional<double> crop_fraction;     ///< The share of the short side that a crop keeps; all of it if absent.
  bool crop_rounds_down = false;  ///< Its offset, as in Transformers. Otherwise halves go to even, as in torchvision.
  std::int64_t pad = 114;         ///< The grey level of a letterbox's border.
  ImageFilter filter = ImageFilter::bilinear;
  bool antialias = true;              ///< Resize as Pillow does; otherwise as OpenCV does.
  bool exact_decode = false;          ///< Decode a JPEG at full size even when it is about to shrink.
  bool upright = true;                ///< Turn the picture as its EXIF orientation says.
  std::optional<ImageLayout> layout;  ///< Inferred from the shape if absent.
  ImageColor color = ImageColor::rgb;

  /// value = (pixel / divide_by - mean) / std, with one number for all channels or one each, in the model's order.
  double divide_by = 1;
  std::vector<double> mean{0};
  std::vector<double> std{1};

  auto operator==(const ImageSettings&) const -> bool = default;
};

/// The error lists the presets.
auto image_preset(std::string_view name) -> Result<ImageSettings>;

auto image_preset_names() -> std::vector<std::string_view>;

}  // namespace portico
