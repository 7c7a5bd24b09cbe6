#include "repository/mindspore/dvpp.h"

#include <format>
#include <ranges>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <boost/json/array.hpp>

#include "base/text.h"
#include "media/image_geometry.h"
#include "repository/json_file.h"
#include "repository/model_entry.h"

namespace portico::mindspore {
namespace {

namespace fs = std::filesystem;
using Json = boost::json::value;

struct Config {
  ImageSize size;
  std::optional<ImageRegion> crop;
  std::string pixel_format;
};

auto read_pixels(const Json& process, std::string_view key, std::int64_t least) -> Result<std::int64_t> {
  const auto* pixels = member(process, key).if_int64();
  if (pixels && *pixels >= least && *pixels <= max_image_side) return *pixels;
  return unexpected_member(process, key, std::format("a number of pixels from {} to {}", least, max_image_side));
}

auto read_size(const Json& process, std::string_view prefix) -> Result<ImageSize> {
  PORTICO_ASSIGN(const std::int64_t height, read_pixels(process, std::format("{}_height", prefix), 1));
  PORTICO_ASSIGN(const std::int64_t width, read_pixels(process, std::format("{}_width", prefix), 1));
  return ImageSize{height, width};
}

auto read_crop(const Json& process) -> Result<ImageRegion> {
  const std::string_view type = text_of(member(process, "crop_type"));
  if (type == "centre") return read_size(process, "crop").transform([](ImageSize size) { return ImageRegion{size}; });
  if (type != "offset") return unexpected_member(process, "crop_type", "centre or offset");
  PORTICO_ASSIGN(const std::int64_t top, read_pixels(process, "crop_top", 0));
  PORTICO_ASSIGN(const std::int64_t left, read_pixels(process, "crop_left", 0));
  PORTICO_ASSIGN(const std::int64_t last_row, read_pixels(process, "crop_bottom", top));
  PORTICO_ASSIGN(const std::int64_t last_column, read_pixels(process, "crop_right", left));
  return ImageRegion{{last_row - top + 1, last_column - left + 1}, top, left};
}

auto read_config(const Json& root) -> Result<Config> {
  const auto* list = member(root, "preprocess").if_array();
  if (!list || list->empty()) return unexpected_member(root, "preprocess", "a list of one object");
  const Json& process = member(list->front(), "dvpp_process");
  const std::string_view operation = text_of(member(process, "op_name"));
  if (operation != "resize" && operation != "crop") return unexpected_member(process, "op_name", "resize or crop");

  Config config{.pixel_format = std::string{text_of(member(member(list->front(), "decode_para"), "out_pixel_format"))}};
  PORTICO_ASSIGN(config.size, read_size(process, "out"));
  if (operation == "resize") return config;
  PORTICO_ASSIGN(config.crop, read_crop(process));
  return config;
}

/// Settings that have a size of their own keep it.
void add_geometry(const Config& config, ImageSettings& settings) {
  if (!settings.size) settings.size = config.size;
  settings.region = config.crop;
}

/// On Ascend, a stage compiled into the model turned YUV into the colours and scale that its network wants. Nothing
/// here tells what those are, and a guess would give confident wrong answers.
auto settings_of(const Config& config) -> Result<ImageSettings> {
  if (!config.pixel_format.empty()) {
    return invalid("'out_pixel_format' is {}, which only a model compiled for Ascend takes",
                   quote(config.pixel_format));
  }
  ImageSettings settings;
  add_geometry(config, settings);
  return settings;
}

auto stated_settings(ModelSpec& spec) -> std::vector<ImageSettings*> {
  std::vector<ImageSettings*> stated;
  if (spec.forced_image) return {&*spec.forced_image};
  for (InputSettings& input : std::views::values(spec.inputs)) {
    if (input.image) stated.push_back(&*input.image);
  }
  return stated;
}

auto apply_config(ModelSpec& spec) -> Result<void> {
  const fs::path path = dvpp_config_of(spec.file.path);
  if (std::error_code ignored; !fs::exists(path, ignored)) return {};
  const std::string file = quote(path.native());
  const auto in_file = [&](const Error& error) { return error.within(file); };
  const auto config = read_json_object(path).and_then(
      [&](boost::json::object root) { return read_config(std::move(root)).transform_error(in_file); });

  const std::vector<ImageSettings*> stated = stated_settings(spec);
  if (config && stated.size() == 1) {
    add_geometry(*config, *stated.front());
  } else if (!stated.empty()) {
    spec.notes.push_back(config ? std::format("{} is not applied, since several inputs take pictures", file)
                                : config.error().message + ". That file is not applied");
  } else {
    const auto with_remedy = [](const Error& error) {
      return invalid(
                 "{}. To send pictures, say how the model wants them, with --image PRESET or 'image' in "
                 "portico.yaml",
                 error.message)
          .error();
    };
    spec.found_image = config.and_then([&](const Config& read) { return settings_of(read).transform_error(in_file); })
                           .transform_error(with_remedy);
    if (!*spec.found_image) spec.notes.push_back(spec.found_image->error().message);
  }
  return {};
}

}  // namespace

auto dvpp_config_of(const fs::path& model_file) -> fs::path {
  return model_file.parent_path() / (model_file.stem().native() + "_dvpp_config.json");
}

auto with_dvpp_config(ModelEntry entry) -> ModelEntry { return with_amendment(std::move(entry), apply_config); }

}  // namespace portico::mindspore
