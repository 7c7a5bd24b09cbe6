#pragma once

// Shape inference that follows a batch's rows through a graph. Each function stands for a family of operators. It
// returns nothing unless every row of the result comes from the same row of the operands alone, just as it would if
// that row were the whole batch. Negative axes count from the end.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include "tensor/shape.h"

namespace portico::rows {

/// In a shape, the axis that holds the rows. Among integers, how many rows there are.
inline constexpr std::int64_t row_count = std::numeric_limits<std::int64_t>::min();

/// Among integers, one that is not known but is the same for any number of rows.
inline constexpr std::int64_t unknown_integer = row_count + 1;

/// What is known of one tensor in the graph.
struct Flow {
  Shape shape;                    ///< Holds `row_count` once, or never if all rows share the tensor.
  std::optional<Shape> integers;  ///< The elements of a short list or a scalar, such as a shape or some axes.

  auto rank() const -> std::int64_t { return std::ssize(shape); }
  auto row_axis() const -> std::optional<std::size_t>;
  auto counts_rows() const -> bool;

  /// The integers, if all are known.
  auto literal() const -> std::optional<Shape>;
};

using Traced = std::optional<Flow>;

/// Whether the integers of a constant of this shape are worth following.
auto is_short_list(ShapeView shape) -> bool;

/// `integers` are ignored unless they fill the shape.
auto constant(Shape shape, ShapeView integers) -> Flow;

/// A cast to another integer type of at least 32 bits.
auto cast_integers(Flow flow) -> Flow;

auto shape_of(const Flow& flow) -> Flow;

/// Works element by element, with NumPy's broadcasting.
auto broadcast(std::span<const Flow> operands) -> Traced;

/// Mixes the elements along `axes`, and keeps the shape.
auto mix(const Flow& flow, ShapeView axes) -> Traced;

/// Mixes the elements along `axis` and all later ones, and keeps the shape.
auto mix_from(const Flow& flow, std::int64_t axis) -> Traced;

/// Mixes the elements along `axis`, and gives it a new size.
auto resize(const Flow& flow, std::int64_t axis, std::int64_t size) -> Traced;

/// Takes each entry along axis 0 as a sample, and makes of it a tensor of shape `result`.
auto map_samples(const Flow& flow, ShapeView result) -> Traced;

auto reduce(const Flow& flow, ShapeView axes, bool keep_axes) -> Traced;
auto pad(const Flow& flow, ShapeView before, ShapeView after) -> Traced;
auto matmul(const Flow& left, const Flow& right) -> Traced;

/// An empty order reverses the axes.
auto transpose(const Flow& flow, ShapeView order) -> Traced;

/// `target` may hold one -1. With `zero_copies`, a 0 in it stands for the operand's size on that axis.
auto reshape(const Flow& flow, const Flow& target, bool zero_copies) -> Traced;

/// To a matrix, whose columns are `axis` and all later ones.
auto flatten(const Flow& flow, std::int64_t axis) -> Traced;

auto squeeze(const Flow& flow, ShapeView axes) -> Traced;
auto unsqueeze(const Flow& flow, ShapeView axes) -> Traced;
auto concat(std::span<const Flow> operands, std::int64_t axis) -> Traced;
auto gather(const Flow& data, const Flow& indices, std::int64_t axis) -> Traced;
auto slice(const Flow& flow, std::int64_t axis, std::int64_t start, std::int64_t end, std::int64_t step) -> Traced;

/// The same on several axes, with the bounds as operands: data, starts, ends. `axes` and `steps` may be null.
auto slice(std::span<const Flow, 3> operands, const Flow* axes, const Flow* steps) -> Traced;

}  // namespace portico::rows
