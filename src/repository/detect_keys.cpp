#include "repository/detect_keys.h"

#include <array>
#include <span>

#include "repository/yaml_keys.h"

namespace portico {
namespace {

using yaml::store;
using yaml::Value;

auto detect_format(const Value& value) -> Result<DetectFormat> {
  return yaml::choose<DetectFormat>(value, {{"yolov8", DetectFormat::yolov8}, {"yolo11", DetectFormat::yolov8}});
}

constexpr auto detect_keys = std::to_array<yaml::Key<DetectSettings>>({
    {"format", [](auto& value, auto& detect) { return store(detect.format, detect_format(value)); }},
    {"min_score", [](auto& value, auto& detect) { return store(detect.min_score, read_share(value)); }},
    {"iou", [](auto& value, auto& detect) { return store(detect.iou, read_share(value)); }},
    {"max_boxes", [](auto& value, auto& detect) { return store(detect.max_boxes, value.integer(1, 10'000)); }},
});

auto read_keys(const Value& value, std::span<const yaml::Key<DetectSettings>> keys) -> Result<DetectSettings> {
  DetectSettings settings;
  PORTICO_TRY(yaml::read_map(value, keys, settings));
  return settings;
}

}  // namespace

auto read_detect_settings(const Value& value) -> Result<DetectSettings> {
  if (!value.is(yaml::Node::Kind::scalar)) return read_keys(value, detect_keys);
  return detect_format(value).transform([](DetectFormat format) { return DetectSettings{format}; });
}

auto read_suppression_settings(const Value& value) -> Result<DetectSettings> {
  return read_keys(value, std::span{detect_keys}.subspan(1));
}

auto read_share(const Value& value) -> Result<double> {
  if (auto number = value.number(); number && *number >= 0 && *number <= 1) return number;
  return value.expected("a number from 0 to 1");
}

}  // namespace portico
