#include "backend/signature.h"

#include <algorithm>
#include <format>

namespace portico {

auto TensorSpec::range_of(std::size_t axis) const -> SizeRange {
  if (const std::int64_t size = (*shape)[axis]; size != any_size) return {size, size};
  return bounds.empty() ? SizeRange{} : bounds[axis];
}

void TensorSpec::set_ranges(std::span<const SizeRange> ranges) {
  shape.emplace();
  for (const SizeRange& range : ranges) shape->push_back(range.is_fixed() ? range.least : any_size);
  const auto is_limited = [](const SizeRange& range) { return !range.is_fixed() && range != SizeRange{}; };
  bounds.clear();
  if (std::ranges::any_of(ranges, is_limited)) bounds.assign(ranges.begin(), ranges.end());
}

auto TensorSpec::accepts(ShapeView actual) const -> bool {
  if (!shape) return true;
  if (actual.size() != shape->size()) return false;
  for (std::size_t axis = 0; axis < actual.size(); ++axis) {
    if (!range_of(axis).contains(actual[axis])) return false;
  }
  return true;
}

auto index_of(std::span<const TensorSpec> specs, std::string_view name) -> std::optional<std::size_t> {
  const auto spec = std::ranges::find(specs, name, &TensorSpec::name);
  if (spec == specs.end()) return std::nullopt;
  return spec - specs.begin();
}

auto describe_shape(const TensorSpec& spec) -> std::string {
  std::string sizes;
  for (std::size_t axis = 0; axis < spec.shape->size(); ++axis) {
    const SizeRange range = spec.range_of(axis);
    if (axis > 0) sizes += ", ";
    if (range.is_fixed() || range == SizeRange{}) {
      sizes += std::to_string((*spec.shape)[axis]);
    } else {
      sizes += std::format("{}:{}", range.least, range.most == SizeRange::unbounded ? "" : std::to_string(range.most));
    }
  }
  return std::format("[{}]", sizes);
}

auto describe(const TensorSpec& spec) -> std::string {
  return std::format("{} {}", spec.any_type ? "any type" : name_of(spec.type),
                     spec.shape ? describe_shape(spec) : "of any shape");
}

}  // namespace portico
