#include "backend/row_flow.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <ranges>
#include <utility>

namespace portico::rows {
namespace {

auto is_literal(std::int64_t integer) -> bool { return integer > unknown_integer; }

auto position(std::int64_t index, std::int64_t size) -> std::optional<std::size_t> {
  if (index < -size || index >= size) return std::nullopt;
  return index < 0 ? index + size : index;
}

/// In ascending order. Nothing if one is out of range or repeated.
auto positions(ShapeView indices, std::int64_t size) -> std::optional<Shape> {
  Shape found;
  for (const std::int64_t index : indices) {
    const auto at = position(index, size);
    if (!at || std::ranges::contains(found, static_cast<std::int64_t>(*at))) return std::nullopt;
    found.push_back(static_cast<std::int64_t>(*at));
  }
  std::ranges::sort(found);
  return found;
}

/// Rows on two axes would pair every row with every other.
auto with_shape(Shape shape, std::optional<Shape> integers = std::nullopt) -> Traced {
  if (std::ranges::count(shape, row_count) > 1) return std::nullopt;
  return Flow{std::move(shape), std::move(integers)};
}

/// The same elements in the same order.
auto rearranged(const Flow& flow, Shape shape) -> Traced {
  if (shape.size() <= 1) return with_shape(std::move(shape), flow.integers);
  return flow.counts_rows() ? std::nullopt : with_shape(std::move(shape));
}

/// Leaves the rows out.
auto product(ShapeView sizes) -> std::int64_t {
  std::int64_t result = 1;
  for (const std::int64_t size : sizes) {
    if (size == row_count) continue;
    if (size < 0 || __builtin_mul_overflow(result, size, &result)) return any_size;
  }
  return result;
}

/// Whether the rows lie one after another in memory.
auto rows_lead(ShapeView shape) -> bool {
  const auto first = std::ranges::find_if(shape, [](std::int64_t size) { return size != 1; });
  return first != shape.end() && *first == row_count;
}

auto broadcast_shapes(ShapeView left, ShapeView right) -> std::optional<Shape> {
  if (left.size() < right.size()) std::swap(left, right);
  Shape shape(left.begin(), left.end());
  for (auto [size, other] : std::views::zip(std::span{shape}.last(right.size()), right)) {
    if (size == other || other == 1) continue;
    if (size != 1 && (size == row_count || other == row_count)) return std::nullopt;
    if (size == 1 || size == any_size) size = other;
  }
  return shape;
}

/// The sizes that a reshape's target spells out, with 1 in place of the one left to be inferred.
auto explicit_sizes(ShapeView source, Shape target, bool zero_copies) -> std::optional<Shape> {
  for (auto [axis, size] : std::views::enumerate(target)) {
    const bool in_source = axis < std::ssize(source);
    if (size == -1) {
      size = 1;
    } else if (size == 0 && zero_copies) {
      if (!in_source) return std::nullopt;
      size = source[axis];
    } else if (size == unknown_integer) {
      // It may turn out to be 0, and must not copy the number of rows then.
      if (in_source && source[axis] == row_count) return std::nullopt;
      size = any_size;
    }
  }
  return target;
}

}  // namespace

auto Flow::row_axis() const -> std::optional<std::size_t> {
  const auto* axis = std::ranges::find(shape, row_count);
  if (axis == shape.end()) return std::nullopt;
  return axis - shape.begin();
}

auto Flow::counts_rows() const -> bool { return integers && std::ranges::contains(*integers, row_count); }

auto Flow::literal() const -> std::optional<Shape> {
  return integers && std::ranges::all_of(*integers, is_literal) ? integers : std::nullopt;
}

auto is_short_list(ShapeView shape) -> bool {
  return shape.empty() || (shape.size() == 1 && std::cmp_less_equal(shape[0], 2 * max_rank));
}

auto constant(Shape shape, ShapeView integers) -> Flow {
  Flow flow{std::move(shape)};
  if (!is_short_list(flow.shape) || product(flow.shape) != std::ssize(integers)) return flow;
  flow.integers.emplace();
  for (const std::int64_t integer : integers) flow.integers->push_back(std::max(integer, unknown_integer + 1));
  return flow;
}

auto cast_integers(Flow flow) -> Flow {
  const auto survives = [](std::int64_t integer) {
    return !is_literal(integer) || std::in_range<std::int32_t>(integer);
  };
  if (flow.integers && !std::ranges::all_of(*flow.integers, survives)) flow.integers.reset();
  return flow;
}

auto shape_of(const Flow& flow) -> Flow {
  Shape sizes = flow.shape;
  std::ranges::replace(sizes, any_size, unknown_integer);
  return {{flow.rank()}, std::move(sizes)};
}

auto broadcast(std::span<const Flow> operands) -> Traced {
  Shape shape;
  for (const Flow& operand : operands) {
    auto joint = broadcast_shapes(shape, operand.shape);
    if (!joint) return std::nullopt;
    shape = *std::move(joint);
  }
  return with_shape(std::move(shape));
}

auto mix(const Flow& flow, ShapeView axes) -> Traced {
  const auto mixed = positions(axes, flow.rank());
  if (!mixed || std::ranges::any_of(*mixed, [&](auto axis) { return flow.shape[axis] == row_count; }))
    return std::nullopt;
  return Flow{flow.shape};
}

auto mix_from(const Flow& flow, std::int64_t axis) -> Traced {
  const auto first = position(axis, flow.rank());
  if (!first || flow.row_axis() >= first) return std::nullopt;
  return Flow{flow.shape};
}

auto resize(const Flow& flow, std::int64_t axis, std::int64_t size) -> Traced {
  auto result = mix(flow, {&axis, 1});
  if (result) result->shape[*position(axis, flow.rank())] = size;
  return result;
}

auto map_samples(const Flow& flow, ShapeView result) -> Traced {
  if (flow.rank() < 2 || flow.row_axis() > 0UZ) return std::nullopt;
  Shape shape{flow.shape[0]};
  shape.insert(shape.end(), result.begin(), result.end());
  return with_shape(std::move(shape));
}

auto reduce(const Flow& flow, ShapeView axes, bool keep_axes) -> Traced {
  // To some operators, no axes means all of them.
  auto result = axes.empty() ? std::nullopt : mix(flow, axes);
  if (!result) return std::nullopt;
  for (const std::int64_t axis : axes) result->shape[*position(axis, flow.rank())] = 1;
  return keep_axes ? result : squeeze(*result, axes);
}

auto pad(const Flow& flow, ShapeView before, ShapeView after) -> Traced {
  if (before.size() != flow.shape.size() || after.size() != flow.shape.size()) return std::nullopt;
  Flow result{flow.shape};
  for (auto [size, ahead, behind] : std::views::zip(result.shape, before, after)) {
    if (ahead == 0 && behind == 0) continue;
    if (size == row_count) return std::nullopt;
    size = any_size;
  }
  return result;
}

auto matmul(const Flow& left, const Flow& right) -> Traced {
  if (left.shape.empty() || right.shape.empty()) return std::nullopt;
  const auto stack_of = [](const Flow& flow) { return ShapeView{flow.shape}.first(std::max(flow.rank() - 2, 0L)); };
  if (left.shape.back() == row_count || right.shape[stack_of(right).size()] == row_count) return std::nullopt;

  auto shape = broadcast_shapes(stack_of(left), stack_of(right));
  if (!shape) return std::nullopt;
  if (left.rank() > 1) shape->push_back(left.shape[left.rank() - 2]);
  if (right.rank() > 1) shape->push_back(right.shape.back());
  return with_shape(*std::move(shape));
}

auto transpose(const Flow& flow, ShapeView order) -> Traced {
  if (order.empty()) return Flow{Shape(flow.shape.rbegin(), flow.shape.rend())};
  if (order.size() != flow.shape.size() || !positions(order, flow.rank())) return std::nullopt;
  Flow result;
  for (const std::int64_t axis : order) result.shape.push_back(flow.shape[*position(axis, flow.rank())]);
  return result;
}

auto reshape(const Flow& flow, const Flow& target, bool zero_copies) -> Traced {
  if (!target.integers || std::ranges::count(*target.integers, -1) > 1) return std::nullopt;
  auto sizes = explicit_sizes(flow.shape, *target.integers, zero_copies);
  if (!sizes) return std::nullopt;
  Shape shape = *std::move(sizes);

  const std::int64_t have = product(flow.shape);
  const std::int64_t placed = product(shape);
  if (const auto* wildcard = std::ranges::find(*target.integers, -1); wildcard != target.integers->end()) {
    std::int64_t& inferred = shape[wildcard - target.integers->begin()];
    if (flow.row_axis() && !std::ranges::contains(shape, row_count)) {
      if (have <= 0) return std::nullopt;
      inferred = row_count;
    } else {
      inferred = have >= 0 && placed > 0 ? have / placed : any_size;
    }
  }

  if (!flow.row_axis()) return std::ranges::contains(shape, row_count) ? std::nullopt : rearranged(flow, shape);

  // Where a row's size does not fit the target, an engine may regroup the rows instead of failing.
  const bool keeps_rows = rows_lead(flow.shape) && rows_lead(shape) && product(shape) == have;
  return keeps_rows ? with_shape(std::move(shape)) : std::nullopt;
}

auto flatten(const Flow& flow, std::int64_t axis) -> Traced {
  const auto split = axis == flow.rank() ? flow.shape.size() : position(axis, flow.rank());
  if (!split) return std::nullopt;
  Shape matrix;
  for (const ShapeView part : {ShapeView{flow.shape}.first(*split), ShapeView{flow.shape}.subspan(*split)}) {
    const bool has_rows = std::ranges::contains(part, row_count);
    if (has_rows && product(part) != 1) return std::nullopt;
    matrix.push_back(has_rows ? row_count : product(part));
  }
  return rearranged(flow, std::move(matrix));
}

auto squeeze(const Flow& flow, ShapeView axes) -> Traced {
  // With no axes named, a batch of one would lose its row axis. Some engines keep a named axis whose size is not 1.
  const auto removed = positions(axes, flow.rank());
  if (!removed || removed->empty()) return std::nullopt;
  Shape shape = flow.shape;
  for (const std::int64_t axis : std::views::reverse(*removed)) {
    if (shape[axis] != 1) return std::nullopt;
    shape.erase(shape.begin() + axis);
  }
  return rearranged(flow, std::move(shape));
}

auto unsqueeze(const Flow& flow, ShapeView axes) -> Traced {
  const auto added = positions(axes, flow.rank() + std::ssize(axes));
  if (!added || added->empty()) return std::nullopt;
  Shape shape = flow.shape;
  for (const std::int64_t axis : *added) shape.insert(shape.begin() + axis, 1);
  return rearranged(flow, std::move(shape));
}

auto concat(std::span<const Flow> operands, std::int64_t axis) -> Traced {
  auto result = operands.empty() ? std::nullopt : resize(operands.front(), axis, 0);
  if (!result) return std::nullopt;
  const std::size_t at = *position(axis, result->rank());
  result->integers.emplace();
  for (const Flow& operand : operands) {
    if (operand.rank() != result->rank() || operand.row_axis() != result->row_axis()) return std::nullopt;
    std::int64_t& size = result->shape[at];
    if (size < 0 || operand.shape[at] < 0 || __builtin_add_overflow(size, operand.shape[at], &size)) size = any_size;
    if (!operand.integers || !is_short_list(result->shape)) result->integers.reset();
    if (result->integers) std::ranges::copy(*operand.integers, std::back_inserter(*result->integers));
  }
  return result;
}

auto gather(const Flow& data, const Flow& indices, std::int64_t axis) -> Traced {
  const auto at = position(axis, data.rank());
  if (!at || at == data.row_axis()) return std::nullopt;
  Shape shape = data.shape;
  shape.insert(shape.erase(shape.begin() + *at), indices.shape.begin(), indices.shape.end());

  const auto wanted = indices.literal();
  if (!data.integers || !wanted) return with_shape(std::move(shape));
  Shape picked;
  for (const std::int64_t index : *wanted) {
    const auto found = position(index, std::ssize(*data.integers));
    if (!found) return std::nullopt;
    picked.push_back((*data.integers)[*found]);
  }
  return with_shape(std::move(shape), std::move(picked));
}

auto slice(const Flow& flow, std::int64_t axis, std::int64_t start, std::int64_t end, std::int64_t step) -> Traced {
  if (start == 0 && end >= std::numeric_limits<std::int32_t>::max() && step == 1) return flow;
  auto result = resize(flow, axis, any_size);
  if (!result) return std::nullopt;
  const std::size_t at = *position(axis, flow.rank());
  const std::int64_t size = flow.shape[at];
  if (size < 0 || step != 1) return result;

  const auto bounded = [size](std::int64_t index) { return std::clamp(index < 0 ? index + size : index, 0L, size); };
  start = bounded(start);
  end = std::max(start, bounded(end));
  result->shape[at] = end - start;
  if (flow.integers) result->integers.emplace(flow.integers->begin() + start, flow.integers->begin() + end);
  return result;
}

auto slice(std::span<const Flow, 3> operands, const Flow* axes, const Flow* steps) -> Traced {
  const auto& starts = operands[1].integers;
  const auto& ends = operands[2].integers;
  if (!starts || !ends || operands[1].counts_rows() || operands[2].counts_rows()) return std::nullopt;
  Shape leading(starts->size());
  std::ranges::iota(leading, 0);
  const auto sliced = axes ? axes->literal() : leading;
  const auto strides = steps ? steps->literal() : Shape(starts->size(), 1);
  if (!sliced || !strides) return std::nullopt;

  Traced result = operands[0];
  for (const auto [axis, start, end, step] : std::views::zip(*sliced, *starts, *ends, *strides)) {
    if (!result) break;
    const bool known = is_literal(start) && is_literal(end);
    result = known ? slice(*result, axis, start, end, step) : resize(*result, axis, any_size);
  }
  return result;
}

}  // namespace portico::rows
