#pragma once

#include <array>
#include <cstddef>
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

/// What a model declares about one input or output.
struct TensorSpec {
  std::string name;
  DType type = DType::f32;
  std::optional<Shape> shape;             ///< Absent if even the rank is free.
  bool optional = false;                  ///< An input that a request may leave out.
  std::vector<std::string> labels;        ///< Names for the positions along an output's last axis, if it has any.
  bool softmax = false;                   ///< An output whose values become probabilities before they are ranked.
  Encoded also_takes = Encoded::nothing;  ///< What a numeric input makes of `bytes` elements.

  auto accepts(ShapeView actual) const -> bool;
};

struct Signature {
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
};

auto index_of(std::span<const TensorSpec> specs, std::string_view name) -> std::optional<std::size_t>;

/// "FP32 [-1, 64]".
auto describe(const TensorSpec& spec) -> std::string;

}  // namespace portico
