#include "repository/processor_classes.h"

#include <algorithm>
#include <array>
#include <utility>

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <boost/json/array.hpp>

#include "base/text.h"
#include "repository/json_file.h"

namespace portico {
namespace {

namespace json = boost::json;

struct Normalization {
  std::array<double, 3> mean;
  std::array<double, 3> std;
};

constexpr Normalization half{{0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}};
constexpr Normalization imagenet{{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}};
constexpr Normalization clip{{0.48145466, 0.4578275, 0.40821073}, {0.26862954, 0.26130258, 0.27577711}};

constexpr int bilinear = 2;
constexpr int bicubic = 3;

struct ProcessorClass {
  std::string_view name;
  std::string_view model_types;  ///< Those that use it.
  SizeRule size_rule;
  int size;
  int crop_size;  ///< 0 if it has no such step.
  int resample;
  const Normalization* normalization;  ///< Null if it has no such step.
  bool flips_channels = false;
};

constexpr auto classes = std::to_array<ProcessorClass>({
    {"Beit", "beit data2vec-vision", SizeRule::square, 256, 224, bicubic, &half},
    {"Bit", "bit dinov2 focalnet hiera", SizeRule::shortest_edge, 224, 224, bicubic, &clip},
    {"CLIP", "clip", SizeRule::shortest_edge, 224, 224, bicubic, &clip},
    {"ConvNext", "convnext convnextv2 cvt regnet resnet", SizeRule::convnext, 384, 0, bilinear, &half},
    {"DeiT", "deit", SizeRule::square, 256, 224, bicubic, &half},
    {"Levit", "levit", SizeRule::levit, 224, 224, bicubic, &imagenet},
    {"MobileNetV1", "mobilenet_v1", SizeRule::shortest_edge, 256, 224, bilinear, &half},
    {"MobileNetV2", "mobilenet_v2", SizeRule::shortest_edge, 256, 224, bilinear, &half},
    {"MobileViT", "mobilevit mobilevitv2", SizeRule::shortest_edge, 224, 256, bilinear, nullptr, true},
    {"Segformer", "segformer", SizeRule::square, 512, 0, bilinear, &imagenet},
    {"Siglip", "siglip", SizeRule::square, 224, 0, bicubic, &half},
    {"ViT", "dinat ijepa swiftformer swin swinv2 vit vit_mae vit_msn", SizeRule::square, 224, 0, bilinear, &half},
});

auto find_class(std::string_view name, std::string_view model_type) -> const ProcessorClass* {
  for (const auto* ending : {"Fast", "ImageProcessor", "FeatureExtractor"}) absl::ConsumeSuffix(&name, ending);
  const auto* found = std::ranges::find_if(classes, [&](const ProcessorClass& row) {
    if (!name.empty()) return row.name == name;
    const std::vector<std::string_view> types = absl::StrSplit(row.model_types, ' ');
    return std::ranges::contains(types, model_type);
  });
  return found == classes.end() ? nullptr : found;
}

auto with_defaults(const json::value& file, const ProcessorClass& row) -> json::object {
  json::object keys{{"do_resize", true},
                    {"size", row.size},
                    {"resample", row.resample},
                    {"do_rescale", true},
                    {"rescale_factor", 1.0 / 255}};
  if (row.crop_size > 0) keys.insert({{"do_center_crop", true}, {"crop_size", row.crop_size}});
  if (row.size_rule == SizeRule::convnext) keys["crop_pct"] = 224.0 / 256;
  if (row.flips_channels) keys["do_flip_channel_order"] = true;
  if (row.name == "CLIP") keys["use_square_size"] = false;
  if (row.normalization) {
    keys["do_normalize"] = true;
    keys["image_mean"] = json::array(row.normalization->mean.begin(), row.normalization->mean.end());
    keys["image_std"] = json::array(row.normalization->std.begin(), row.normalization->std.end());
  }
  for (auto& entry : keys) {
    // A null turns a step off, but leaves a quantity at its default.
    const json::value* given = file.get_object().if_contains(entry.key());
    if (given && (!given->is_null() || entry.value().is_bool())) entry.value() = *given;
  }
  return keys;
}

auto check_spelled_out(const json::value& file) -> Result<void> {
  constexpr auto understood = std::to_array<std::string_view>(
      {"crop_size", "do_center_crop", "do_convert_rgb", "do_normalize", "do_reduce_labels", "do_rescale", "do_resize",
       "feature_extractor_type", "image_mean", "image_processor_type", "image_std", "processor_class", "resample",
       "rescale_factor", "size"});
  for (const auto& [key, value] : file.get_object()) {
    if (value.is_null() || value == false || key.starts_with('_')) continue;
    if (!std::ranges::contains(understood, std::string_view{key})) return invalid("nor its key {}", quote(key));
  }
  const bool may_crop = !member(file, "crop_size").is_null();
  for (const std::string_view key : {"do_resize", "do_rescale", "do_normalize", "do_center_crop"}) {
    if (member(file, key).is_null() && (may_crop || key != "do_center_crop")) {
      return invalid("and the file leaves out {}", quote(key));
    }
  }
  return {};
}

}  // namespace

auto resolve_processor(const json::value& file, std::string_view model_type) -> Result<Processor> {
  std::string_view name = text_of(member(file, "image_processor_type"));
  if (name.empty()) name = text_of(member(file, "feature_extractor_type"));
  if (const ProcessorClass* row = find_class(name, model_type)) {
    return Processor{row->size_rule, with_defaults(file, *row)};
  }
  if (const auto complete = check_spelled_out(file); !complete) {
    return invalid("Portico does not know {}, {}",
                   name.empty() ? "which processor it is for" : "the processor " + quote(name),
                   complete.error().message);
  }
  return Processor{SizeRule::unknown, file};
}

}  // namespace portico
