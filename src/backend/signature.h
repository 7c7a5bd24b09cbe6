#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tensor/dtype.h"
#include "tensor/shape.h"

namespace portico {

enum class Encoded { nothing, images, text };

constexpr auto name_of(Encoded encoded) -> std::string_view {
  return std::array{"nothing", "images", "text"}.at(std::to_underlying(encoded));
}

/// The sizes that one dimension may have, both ends included. By default, any.
struct SizeRange {
  static constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max();

  std::int64_t least = 0;
  std::int64_t most = unbounded;

  auto is_fixed() const -> bool { return least == most; }
  auto contains(std::int64_t size) const -> bool { return least <= size && size <= most; }
  auto operator==(const SizeRange&) const -> bool = default;
};

/// What a model declares about one input or output.
struct TensorSpec {
  std::string name;
  DType type = DType::f32;
  std::optional<Shape> shape;             ///< Absent if even the rank is free.
  bool optional = false;                  ///< A request, or a pipeline's response, may leave it out.
  std::vector<std::string> labels;        ///< Names for the positions along an output's last axis, if it has any.
  bool softmax = false;                   ///< An output whose values become probabilities before they are ranked.
  Encoded also_takes = Encoded::nothing;  ///< What a numeric input makes of `bytes` elements.
  std::vector<SizeRange> bounds;          ///< One for each dimension, or none if no free dimension is limited.
  std::string layout;                     ///< Such as "NHWC", if the settings say.
  std::optional<Shape> file_shape;        ///< What `shape` was before it was made to follow each request.
  std::vector<std::string> columns;       ///< Names for the positions along axis 1 of an input, if it has any.
  bool any_type = false;                  ///< Each tensor has its own, so `type` is only what to assume.

  /// Call it only if there is a shape.
  auto range_of(std::size_t axis) const -> SizeRange;

  /// Sets `shape` and `bounds`.
  void set_ranges(std::span<const SizeRange> ranges);

  auto accepts(ShapeView actual) const -> bool;
};

struct Signature {
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  bool streams = false;  ///< A request may get any number of responses, each with any of the outputs.
};

auto index_of(std::span<const TensorSpec> specs, std::string_view name) -> std::optional<std::size_t>;

/// "[-1, 1:8, 64]". Call it only if there is a shape.
auto describe_shape(const TensorSpec& spec) -> std::string;

/// "FP32 [-1, 64]".
auto describe(const TensorSpec& spec) -> std::string;

}  // namespace portico
