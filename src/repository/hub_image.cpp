#include "repository/hub_image.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include <boost/json/array.hpp>

#include "repository/json_file.h"
#include "repository/processor_classes.h"

namespace portico {
namespace {

using Json = boost::json::value;

auto as_number(const Json& value) -> std::optional<double> {
  if (!value.is_number() || !std::isfinite(value.to_number<double>())) return std::nullopt;
  return value.to_number<double>();
}

auto as_side(const Json& value) -> std::optional<std::int64_t> {
  const double side = as_number(value).value_or(0);
  if (side < 1 || side > 1e6 || side != std::floor(side)) return std::nullopt;
  return static_cast<std::int64_t>(side);
}

auto as_size(const Json& height, const Json& width) -> std::optional<ImageSize> {
  const ImageSize size{as_side(height).value_or(0), as_side(width).value_or(0)};
  return size.height > 0 && size.width > 0 ? std::optional{size} : std::nullopt;
}

/// One number, [height, width], or an object of those two.
auto as_size(const Json& value) -> std::optional<ImageSize> {
  if (value.is_object()) return as_size(member(value, "height"), member(value, "width"));
  if (const auto* pair = value.if_array(); pair && pair->size() == 2) return as_size(pair->front(), pair->back());
  return as_size(value, value);
}

auto flag(const Json& keys, std::string_view key) -> Result<bool> {
  const Json& value = member(keys, key);
  if (value.is_null() || value.is_bool()) return value == true;
  return unexpected_member(keys, key, "true or false");
}

auto fraction(const Json& keys, std::string_view key) -> Result<double> {
  if (const double kept = as_number(member(keys, key)).value_or(0); kept >= 0.01 && kept <= 1) return kept;
  return unexpected_member(keys, key, "a number from 0.01 to 1");
}

auto per_channel(const Json& keys, std::string_view key) -> Result<std::vector<double>> {
  const Json& value = member(keys, key);
  if (const auto number = as_number(value)) return std::vector{*number};
  std::vector<double> numbers;
  if (const auto* list = value.if_array()) {
    for (const Json& item : *list) numbers.push_back(as_number(item).value_or(NAN));
  }
  const bool sound = std::ranges::none_of(numbers, [](double number) { return std::isnan(number); });
  if (sound && (numbers.size() == 1 || numbers.size() == 3)) return numbers;
  return unexpected_member(keys, key, "one number or three");
}

/// Pillow's numbers.
auto resample_filter(const Json& keys) -> Result<ImageFilter> {
  const auto resample = as_number(member(keys, "resample"));
  if (resample == 0) return ImageFilter::nearest;
  if (resample == 2) return ImageFilter::bilinear;
  if (resample == 3) return ImageFilter::bicubic;
  if (resample == 1) return invalid("it resizes with the Lanczos filter, which Portico lacks");
  return unexpected_member(keys, "resample", "0 (nearest), 2 (bilinear) or 3 (bicubic)");
}

auto crop_size(const Json& keys) -> Result<std::optional<ImageSize>> {
  PORTICO_ASSIGN(const bool crops, flag(keys, "do_center_crop"));
  if (!crops) return std::nullopt;
  if (const auto size = as_size(member(keys, "crop_size"))) return size;
  return unexpected_member(keys, "crop_size", "a height and a width");
}

auto stretch_to(ImageSize size, std::optional<ImageSize> crop) -> Result<ImageSettings> {
  if (crop.value_or(size) == size) return ImageSettings{.size = size};
  return invalid("it stretches the picture and then crops it, and Portico does only one or the other");
}

auto crop_from(std::int64_t short_side, std::optional<ImageSize> crop) -> Result<ImageSettings> {
  if (!crop) return invalid("it resizes the short side without a crop, so that each picture has a size of its own");
  if (short_side < std::max(crop->height, crop->width)) return invalid("its crop is larger than the resized picture");
  return ImageSettings{.fit = ImageFit::crop, .size = crop, .short_side = short_side, .crop_rounds_down = true};
}

auto geometry(const Processor& processor) -> Result<ImageSettings> {
  const auto& [rule, keys] = processor;
  PORTICO_ASSIGN(const bool resizes, flag(keys, "do_resize"));
  PORTICO_ASSIGN(const auto crop, crop_size(keys));
  if (!resizes && crop) return invalid("it crops without resizing");
  if (!resizes) return ImageSettings{};

  const Json& size = member(keys, "size");
  if (size.is_number() && rule == SizeRule::unknown) return invalid("its 'size' may mean one side or both");
  const bool is_short_side = size.is_number() && rule != SizeRule::square;
  const auto side = as_side(is_short_side ? size : member(size, "shortest_edge"));
  if (!side) {
    if (const auto both = as_size(size)) return stretch_to(*both, crop);
    return unexpected_member(keys, "size", "a 'shortest_edge', or a 'height' and a 'width'");
  }

  const ImageSize square{*side, *side};
  const auto length = static_cast<double>(*side);
  if (member(keys, "use_square_size") == true) return stretch_to(square, crop);
  if (rule == SizeRule::levit) return crop_from(static_cast<std::int64_t>(256.0 / 224 * length), crop);
  if (rule != SizeRule::convnext) return crop_from(*side, crop);
  if (*side >= 384) return stretch_to(square, crop);
  PORTICO_ASSIGN(const double kept, fraction(keys, "crop_pct"));
  return ImageSettings{.fit = ImageFit::crop, .size = square, .crop_fraction = kept, .crop_rounds_down = true};
}

auto processor_settings(const Processor& processor) -> Result<ImageSettings> {
  const Json& keys = processor.keys;
  PORTICO_ASSIGN(ImageSettings image, geometry(processor));
  if (image.size) {
    PORTICO_ASSIGN(image.filter, resample_filter(keys));
  }
  PORTICO_ASSIGN(const bool rescales, flag(keys, "do_rescale"));
  if (rescales) {
    const double factor = as_number(member(keys, "rescale_factor")).value_or(0);
    if (factor <= 0) return unexpected_member(keys, "rescale_factor", "a number above 0");
    image.divide_by = 1 / factor;
  }
  PORTICO_ASSIGN(const bool normalizes, flag(keys, "do_normalize"));
  if (normalizes) {
    PORTICO_ASSIGN(image.mean, per_channel(keys, "image_mean"));
    PORTICO_ASSIGN(image.std, per_channel(keys, "image_std"));
  }
  PORTICO_ASSIGN(const bool flips, flag(keys, "do_flip_channel_order"));
  if (flips) image.color = ImageColor::bgr;
  return image;
}

auto timm_geometry(const Json& keys) -> Result<ImageSettings> {
  const auto* shape = member(keys, "input_size").if_array();
  const auto size = shape && shape->size() == 3 ? as_size((*shape)[1], (*shape)[2]) : std::nullopt;
  if (!size) return unexpected_member(keys, "input_size", "[channels, height, width]");
  PORTICO_ASSIGN(const double kept, fraction(keys, "crop_pct"));

  const Json& mode = member(keys, "crop_mode");
  if (mode.is_null() || mode == "center") {
    return ImageSettings{.fit = ImageFit::crop, .size = size, .crop_fraction = kept};
  }
  if (mode != "squash") return unexpected_member(keys, "crop_mode", "center or squash");
  const auto before_crop = [&](std::int64_t side) {
    return static_cast<std::int64_t>(static_cast<double>(side) / kept);
  };
  return stretch_to({before_crop(size->height), before_crop(size->width)}, size);
}

auto timm_filter(const Json& keys) -> Result<ImageFilter> {
  const Json& name = member(keys, "interpolation");
  if (name == "nearest") return ImageFilter::nearest;
  if (name == "bilinear") return ImageFilter::bilinear;
  if (name == "bicubic") return ImageFilter::bicubic;
  return unexpected_member(keys, "interpolation", "nearest, bilinear or bicubic");
}

auto timm_settings(const Json& keys) -> Result<ImageSettings> {
  PORTICO_ASSIGN(ImageSettings image, timm_geometry(keys));
  PORTICO_ASSIGN(image.filter, timm_filter(keys));
  PORTICO_ASSIGN(image.mean, per_channel(keys, "mean"));
  PORTICO_ASSIGN(image.std, per_channel(keys, "std"));
  image.divide_by = 255;
  return image;
}

}  // namespace

auto image_from_processor(const Json& file, std::string_view model_type) -> std::optional<Result<ImageSettings>> {
  const auto has = [&](std::string_view key) { return !member(file, key).is_null(); };
  const auto image_keys = {"image_processor_type", "image_mean", "size", "crop_size", "do_resize"};
  if (std::ranges::none_of(image_keys, has)) return std::nullopt;
  if (!member(member(file, "size"), "longest_edge").is_null()) {
    return invalid("it resizes by 'longest_edge' and may pad, which Portico cannot match");
  }
  return resolve_processor(file, model_type).and_then(processor_settings);
}

auto image_from_timm(const Json& file) -> std::optional<Result<ImageSettings>> {
  if (const Json& keys = member(file, "pretrained_cfg"); keys.is_object()) return timm_settings(keys);
  // Older files have the same keys at the top.
  if (member(file, "architecture").is_string() && member(file, "crop_pct").is_number()) return timm_settings(file);
  return std::nullopt;
}

}  // namespace portico
