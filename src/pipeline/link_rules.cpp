#include "pipeline/link_rules.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

namespace portico {
namespace {

auto is_decoded_by(const TensorSpec& from, const TensorSpec& to) -> bool {
  return !from.any_type && from.type == DType::bytes && to.also_takes != Encoded::nothing;
}

/// The sizes that both allow, if there are any. Both must have a shape.
auto common_ranges(const TensorSpec& one, const TensorSpec& other) -> std::optional<std::vector<SizeRange>> {
  if (one.shape->size() != other.shape->size()) return std::nullopt;
  std::vector<SizeRange> ranges = ranges_of(one);
  for (std::size_t axis = 0; SizeRange& range : ranges) {
    const SizeRange limit = other.range_of(axis++);
    range = {std::max(range.least, limit.least), std::min(range.most, limit.most)};
    if (range.least > range.most) return std::nullopt;
  }
  return ranges;
}

void narrow(TensorSpec& input, const TensorSpec& reader, bool loose_shapes) {
  if (input.any_type && !reader.any_type) {
    input.type = reader.type;
    input.any_type = false;
  }
  if (input.layout.empty()) input.layout = reader.layout;
  if (input.columns.empty()) input.columns = reader.columns;
  if (!reader.shape) return;
  if (!input.shape) {
    input.set_ranges(ranges_of(reader));
  } else if (const auto ranges = common_ranges(input, reader); ranges && !loose_shapes) {
    input.set_ranges(*ranges);
  }
}

auto narrowed(const PipelineInput& declared, std::span<const TensorSpec> readers, bool loose_shapes) -> TensorSpec {
  TensorSpec input{.name = declared.name,
                   .type = declared.type.value_or(DType::f32),
                   .shape = declared.shape,
                   .optional = declared.optional,
                   .any_type = !declared.type};
  bool is_decoded = false;
  for (const TensorSpec& reader : readers) {
    if (is_decoded_by(input, reader)) {
      is_decoded = true;
    } else {
      narrow(input, reader, loose_shapes);
    }
  }
  if (is_decoded && !input.shape) input.shape = Shape{any_size};

  const auto differ = [](const TensorSpec& one, const TensorSpec& other) { return one.also_takes != other.also_takes; };
  if (!is_decoded && !readers.empty() && std::ranges::adjacent_find(readers, differ) == readers.end()) {
    input.also_takes = readers.front().also_takes;
  }
  return input;
}

}  // namespace

auto can_feed(const TensorSpec& from, const TensorSpec& to, bool loose_shapes) -> bool {
  if (is_decoded_by(from, to)) return true;
  if (!from.any_type && !to.any_type && from.type != to.type) return false;
  return loose_shapes || !from.shape || !to.shape || common_ranges(from, to).has_value();
}

auto infer_input(const PipelineInput& input, std::span<const TensorSpec> readers, bool loose_shapes) -> TensorSpec {
  const auto feeds_all = [&](const TensorSpec& spec) {
    return std::ranges::all_of(readers, [&](const TensorSpec& reader) { return can_feed(spec, reader, loose_shapes); });
  };
  TensorSpec plain = narrowed(input, readers, loose_shapes);
  if (input.type || input.shape || feeds_all(plain)) return plain;
  TensorSpec encoded = narrowed({input.name, DType::bytes, std::nullopt, input.optional}, readers, loose_shapes);
  return feeds_all(encoded) ? encoded : plain;
}

auto either_of(TensorSpec one, const TensorSpec& other) -> TensorSpec {
  one.any_type = one.any_type || other.any_type;
  if (one.labels != other.labels) one.labels.clear();
  one.softmax = one.softmax && other.softmax;
  one.bounds.clear();
  if (!one.shape || !other.shape || one.shape->size() != other.shape->size()) {
    one.shape.reset();
    return one;
  }
  for (const auto [size, others] : std::views::zip(*one.shape, *other.shape)) {
    if (size != others) size = any_size;
  }
  return one;
}

auto ranges_of(const TensorSpec& spec) -> std::vector<SizeRange> {
  std::vector<SizeRange> ranges;
  while (ranges.size() < spec.shape->size()) ranges.push_back(spec.range_of(ranges.size()));
  return ranges;
}

void free_rows(TensorSpec& spec) {
  if (spec.shape && spec.shape->empty()) spec.shape.reset();
  if (!spec.shape) return;
  std::vector<SizeRange> ranges = ranges_of(spec);
  ranges.front() = {};
  spec.set_ranges(ranges);
}

auto no_rows_of(const TensorSpec& spec) -> Tensor {
  Shape shape = spec.shape && !spec.shape->empty() ? *spec.shape : Shape{0};
  std::ranges::replace(shape, any_size, 0);
  shape.front() = 0;
  return {spec.type, std::move(shape), Buffer::allocate(0).freeze()};
}

void fit_row_axis(Tensor& tensor, const TensorSpec& spec) {
  if (!spec.shape) return;
  Shape shape = tensor.shape;
  if (shape.size() + 1 == spec.shape->size()) {
    shape.insert(shape.begin(), 1);
  } else if (shape.size() == spec.shape->size() + 1 && shape.front() == 1) {
    shape.erase(shape.begin());
  }
  if (spec.accepts(shape)) tensor.shape = std::move(shape);
}

}  // namespace portico
