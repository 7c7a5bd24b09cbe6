#include "repository/image_keys.h"

#include <array>
#include <cstdint>
#include <vector>

#include "base/text.h"
#include "repository/yaml_keys.h"

namespace portico {
namespace {

using yaml::choose;
using yaml::store;
using yaml::Value;
using Kind = yaml::Node::Kind;

auto preset(const Value& value) -> Result<ImageSettings> {
  if (auto settings = image_preset(value.text())) return settings;
  return value.expected(std::format("a preset ({})", quote_all(image_preset_names())));
}

auto side(const Value& value) -> Result<std::int64_t> { return value.integer(1, 1'000'000); }

auto size(const Value& value) -> Result<ImageSize> {
  if (!value.is(Kind::list) || value.size() != 2) return value.expected("[height, width]");
  PORTICO_ASSIGN(const auto height, side(value.children()[0]));
  PORTICO_ASSIGN(const auto width, side(value.children()[1]));
  return ImageSize{height, width};
}

auto fraction(const Value& value) -> Result<double> {
  if (auto number = value.number(); number && *number >= 0.01 && *number <= 1) return number;
  return value.expected("a number from 0.01 to 1");
}

auto positive(const Value& value) -> Result<double> {
  if (auto number = value.number(); !number || *number > 0) return number;
  return value.expected("a number above 0");
}

template <class Read>
auto per_channel(const Value& value, Read read) -> Result<std::vector<double>> {
  const auto items = value.is(Kind::list) ? value.children() : std::vector{value};
  if (items.size() != 1 && items.size() != 3) return value.expected("one number or three, such as [0.5, 0.5, 0.5]");
  std::vector<double> numbers;
  for (const Value& item : items) {
    PORTICO_ASSIGN(numbers.emplace_back(), std::invoke(read, item));
  }
  return numbers;
}

auto check_crops(const Value& value, const ImageSettings& image) -> Result<void> {
  if (image.fit == ImageFit::crop) return {};
  return value.problem("this applies only to a crop; add 'fit: crop' or remove it");
}

auto fit(const Value& value) -> Result<ImageFit> {
  using enum ImageFit;
  return choose<ImageFit>(value, {{"stretch", stretch}, {"crop", crop}, {"letterbox", letterbox}});
}

auto filter(const Value& value) -> Result<ImageFilter> {
  using enum ImageFilter;
  return choose<ImageFilter>(value, {{"bilinear", bilinear}, {"bicubic", bicubic}, {"nearest", nearest}});
}

auto layout(const Value& value) -> Result<ImageLayout> {
  return choose<ImageLayout>(value, {{"nchw", ImageLayout::nchw}, {"nhwc", ImageLayout::nhwc}});
}

auto color(const Value& value) -> Result<ImageColor> {
  return choose<ImageColor>(value, {{"rgb", ImageColor::rgb}, {"bgr", ImageColor::bgr}, {"gray", ImageColor::gray}});
}

constexpr auto image_keys = std::to_array<yaml::Key<ImageSettings>>({
    {"preset", [](auto& value, auto& image) { return store(image, preset(value)); }},
    {"fit", [](auto& value, auto& image) { return store(image.fit, fit(value)); }},
    {"size", [](auto& value, auto& image) { return store(image.size, size(value)); }},
    {"short_side",
     [](auto& value, auto& image) {
       return check_crops(value, image).and_then([&] { return store(image.short_side, side(value)); });
     }},
    {"crop_fraction",
     [](auto& value, auto& image) {
       return check_crops(value, image).and_then([&] { return store(image.crop_fraction, fraction(value)); });
     }},
    {"pad", [](auto& value, auto& image) { return store(image.pad, value.integer(0, 255)); }},
    {"filter", [](auto& value, auto& image) { return store(image.filter, filter(value)); }},
    {"antialias", [](auto& value, auto& image) { return store(image.antialias, value.boolean()); }},
    {"exact_decode", [](auto& value, auto& image) { return store(image.exact_decode, value.boolean()); }},
    {"layout", [](auto& value, auto& image) { return store(image.layout, layout(value)); }},
    {"color", [](auto& value, auto& image) { return store(image.color, color(value)); }},
    {"divide_by", [](auto& value, auto& image) { return store(image.divide_by, positive(value)); }},
    {"mean", [](auto& value, auto& image) { return store(image.mean, per_channel(value, &Value::number)); }},
    {"std", [](auto& value, auto& image) { return store(image.std, per_channel(value, positive)); }},
});

}  // namespace

auto read_image_settings(const Value& value) -> Result<ImageSettings> {
  if (!value.is(Kind::map)) return preset(value);
  ImageSettings image;
  PORTICO_TRY(yaml::read_map(value, image_keys, image));
  return image;
}

auto image_setting_keys() -> std::span<const yaml::Key<ImageSettings>> { return image_keys; }

}  // namespace portico
