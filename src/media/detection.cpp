#include "media/detection.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "media/tensor_of.h"
#include "tensor/strings.h"

namespace portico {
namespace {

constexpr std::int64_t box_values = 4;

/// `row` is [4 + classes, count]. Few candidates pass, so only theirs of the classes are searched.
template <class T>
auto candidates_in(std::span<const T> row, std::size_t count, float min_score) -> std::vector<Candidate> {
  const auto value = [&](std::size_t line, std::size_t at) { return static_cast<float>(row[line * count + at]); };
  std::vector<float> best(count, -std::numeric_limits<float>::infinity());
  for (std::size_t line = box_values; line * count < row.size(); ++line) {
    for (std::size_t at = 0; at < count; ++at) best[at] = std::max(best[at], value(line, at));
  }

  std::vector<Candidate> candidates;
  for (std::size_t at = 0; at < count; ++at) {
    if (best[at] < min_score) continue;
    std::size_t line = box_values;
    while (value(line, at) != best[at]) ++line;
    const Point centre{value(0, at), value(1, at)};
    const Point reach{value(2, at) / 2, value(3, at) / 2};
    candidates.push_back({{centre.x - reach.x, centre.y - reach.y, centre.x + reach.x, centre.y + reach.y},
                          best[at],
                          static_cast<std::int64_t>(line - box_values),
                          static_cast<std::int64_t>(at)});
  }
  return candidates;
}

}  // namespace

auto detected_class_count(const TensorSpec& output) -> std::optional<std::int64_t> {
  if (output.type != DType::f32 && output.type != DType::f16) return std::nullopt;
  if (!output.shape) return any_size;
  if (output.shape->size() != 3) return std::nullopt;
  const std::int64_t lines = (*output.shape)[1];
  if (lines == any_size) return any_size;
  return lines > box_values ? std::optional{lines - box_values} : std::nullopt;
}

auto detect(const Tensor& output, std::int64_t row, const DetectSettings& settings) -> std::vector<Candidate> {
  const auto count = static_cast<std::size_t>(output.shape[2]);
  const std::size_t size = output.shape[1] * count;
  const auto read = [&](auto values) {
    return candidates_in(values.subspan(row * size, size), count, static_cast<float>(settings.min_score));
  };
  return suppress(output.type == DType::f16 ? read(output.values<Float16>()) : read(output.values<float>()), settings);
}

auto detection_outputs() -> const std::vector<TensorSpec>& {
  static const std::vector<TensorSpec> outputs{{"boxes", DType::f32, Shape{any_size, box_values}},
                                               {"scores", DType::f32, Shape{any_size}},
                                               {"classes", DType::i64, Shape{any_size}},
                                               {"labels", DType::bytes, Shape{any_size}},
                                               {"image_indices", DType::i64, Shape{any_size}}};
  return outputs;
}

auto detection_tensors(std::span<const Detection> detections) -> std::vector<Tensor> {
  const std::int64_t count = std::ssize(detections);
  return {tensor_of(DType::f32, {count, box_values}, detections, &Detection::box),
          tensor_of(DType::f32, {count}, detections, &Detection::score),
          tensor_of(DType::i64, {count}, detections, &Detection::class_index),
          text_tensor_of({count}, detections, &Detection::label),
          tensor_of(DType::i64, {count}, detections, &Detection::image)};
}

auto read_detections(std::span<const NamedTensor> outputs, std::size_t images)
    -> std::optional<std::vector<std::vector<Detection>>> {
  if (outputs.size() != detection_outputs().size()) return std::nullopt;
  std::vector<const Tensor*> found;
  for (const TensorSpec& spec : detection_outputs()) {
    const auto named = std::ranges::find(outputs, spec.name, &NamedTensor::name);
    if (named == outputs.end() || named->tensor.type != spec.type || !spec.accepts(named->tensor.shape)) {
      return std::nullopt;
    }
    found.push_back(&named->tensor);
    if (found.back()->shape[0] != found.front()->shape[0]) return std::nullopt;
  }

  std::vector<std::vector<Detection>> by_image(images);
  const std::vector<std::string_view> labels = strings_of(*found[3]);
  for (std::size_t at = 0; at < labels.size(); ++at) {
    const std::int64_t image = found[4]->values<std::int64_t>()[at];
    if (image < 0 || std::cmp_greater_equal(image, images)) return std::nullopt;
    by_image[image].push_back({found[0]->values<Box>()[at], found[1]->values<float>()[at],
                               found[2]->values<std::int64_t>()[at], labels[at], image});
  }
  return by_image;
}

}  // namespace portico
