#include "protocols/kserve/classes.h"

#include <algorithm>
#include <format>
#include <utility>

#include "base/text.h"
#include "media/ranking.h"
#include "tensor/json_writer.h"
#include "tensor/strings.h"

namespace portico::kserve {
namespace {

/// Each is far longer than the score that it came from.
constexpr std::size_t most_ranked = 1'000'000;

auto check_size(const Tensor& scores, std::size_t rows, std::size_t count) -> Result<void> {
  if (scores.type == DType::bytes) return invalid("it is BYTES, which has no classes to rank");
  if (scores.shape.empty()) return invalid("it is a scalar, which has no classes to rank");
  if (rows * std::max(count, 1UZ) <= most_ranked) return {};
  return fail(Errc::too_large, "{} rows of {} classes are over the limit of {}; ask for fewer", rows, count,
              most_ranked);
}

/// Clients expect a row for each item from a model that takes batches, and a plain list from one that takes one item.
auto is_batch(const Tensor& scores, const TensorSpec& output, RowAxis row_axis) -> bool {
  if (row_axis != RowAxis::unclear) return row_axis == RowAxis::present && !scores.shape.empty();
  return scores.shape.size() > 1 && (!output.shape || output.shape->front() != 1);
}

/// Begins an object in a list, up to the value of its score.
void begin_class(std::string& text, std::string_view label, std::size_t index) {
  text += text.ends_with('[') ? R"({"label":)" : R"(,{"label":)";
  if (label.empty()) {
    text += "null";
  } else {
    append_json_string(text, as_utf8(label));
  }
  text += std::format(R"(,"index":{},"score":)", index);
}

void append_row(std::string& text, std::span<const RankedClass> best, DType type, const TensorSpec& output) {
  text += '[';
  for (const auto& [index, score] : best) {
    begin_class(text, label_of(output, index), index);
    if (type == DType::f64 || !(is_floating(type) || output.softmax)) {
      json::append_number(text, score);
    } else {
      json::append_number(text, static_cast<float>(score));
    }
    text += '}';
  }
  text += ']';
}

/// Nests what `append_leaf` writes in arrays of the sizes given.
void append_nested(std::string& text, ShapeView sizes, const auto& append_leaf) {
  if (sizes.empty()) {
    append_leaf();
    return;
  }
  text += '[';
  for (std::int64_t index = 0; index < sizes.front(); ++index) {
    if (index > 0) text += ',';
    append_nested(text, sizes.subspan(1), append_leaf);
  }
  text += ']';
}

}  // namespace

auto classify(const Tensor& scores, const TensorSpec& output, RowAxis row_axis, std::size_t count) -> Result<Tensor> {
  const bool has_rows = is_batch(scores, output, row_axis);
  const std::int64_t rows = has_rows ? scores.shape[0] : 1;
  const std::size_t classes = element_count(ShapeView{scores.shape}.subspan(has_rows ? 1 : 0));
  count = std::min(count, classes);
  PORTICO_TRY(check_size(scores, rows, count));

  const int decimals = is_floating(scores.type) || output.softmax ? 6 : 0;
  StringTensorBuilder entries;
  for (std::int64_t row = 0; row < rows; ++row) {
    for (const auto& [index, score] : best_classes(scores, row * classes, classes, count, output.softmax)) {
      const std::string_view label = label_of(output, index);
      entries.append(std::format("{:.{}f}:{}{}{}", score, decimals, index, label.empty() ? "" : ":", label));
    }
  }
  const auto width = static_cast<std::int64_t>(count);
  return std::move(entries).finish(has_rows ? Shape{rows, width} : Shape{width});
}

auto append_predictions(std::string& text, const Tensor& scores, const TensorSpec& output, std::size_t count)
    -> Result<void> {
  // Always a list of rows, also from a model with no batch axis.
  Shape shape = scores.shape;
  while (shape.size() < 2) shape.insert(shape.begin(), 1);
  const ShapeView rows = ShapeView{shape}.first(class_axis(shape));
  const auto classes = static_cast<std::size_t>(shape[rows.size()]);
  PORTICO_TRY(check_size(scores, element_count(rows), std::min(count, classes)));

  std::size_t row = 0;
  append_nested(text, rows, [&] {
    append_row(text, best_classes(scores, row++ * classes, classes, count, output.softmax), scores.type, output);
  });
  return {};
}

void append_detections(std::string& text, std::span<const std::vector<Detection>> by_image) {
  auto image = by_image.begin();
  append_nested(text, Shape{std::ssize(by_image)}, [&] {
    text += '[';
    for (const Detection& found : *image++) {
      begin_class(text, found.label, found.class_index);
      json::append_number(text, found.score);
      text += R"(,"box":[)";
      for (const float value : found.box.values()) {
        if (!text.ends_with('[')) text += ',';
        json::append_number(text, value);
      }
      text += "]}";
    }
    text += ']';
  });
}

}  // namespace portico::kserve
