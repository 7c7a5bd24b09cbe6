#include "media/image_settings.h"

#include <array>
#include <ranges>

#include "base/text.h"

namespace portico {
namespace {

struct Preset {
  std::string_view name;
  ImageSettings settings;
};

auto presets() {
  return std::array{
      Preset{"raw", {}},
      Preset{"unit", {.divide_by = 255}},
      Preset{"imagenet",
             {.fit = ImageFit::crop,
              .crop_fraction = 224.0 / 256,
              .divide_by = 255,
              .mean = {0.485, 0.456, 0.406},
              .std = {0.229, 0.224, 0.225}}},
      Preset{"yolo", {.fit = ImageFit::letterbox, .antialias = false, .divide_by = 255}},
  };
}

}  // namespace

auto image_preset(std::string_view name) -> Result<ImageSettings> {
  for (const Preset& preset : presets())
    if (preset.name == name) return preset.settings;
  return invalid("there is no image preset {}; the presets are {}", quote(name), quote_all(image_preset_names()));
}

auto image_preset_names() -> std::vector<std::string_view> {
  return presets() | std::views::transform(&Preset::name) | std::ranges::to<std::vector>();
}

}  // namespace portico
