#pragma once

// From a classifier's scores to its best classes.

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "backend/signature.h"
#include "tensor/tensor.h"

namespace portico {

/// The axis that classes lie along: the last, ignoring any of size 1 after axis 1, as in [N, 1000, 1, 1].
/// `shape` must not be a scalar's.
auto class_axis(ShapeView shape) -> std::size_t;

/// How many classes an output scores, which may be `any_size`. Nothing if it cannot hold scores.
auto class_count(const TensorSpec& output) -> std::optional<std::int64_t>;

struct RankedClass {
  std::size_t index;
  double score;

  auto operator==(const RankedClass&) const -> bool = default;
};

/// The best `count` of the `classes` scores that start at element `first`: highest first, the lower index among equals,
/// and NaN last. With `softmax` the scores become probabilities.
auto best_classes(const Tensor& scores, std::size_t first, std::size_t classes, std::size_t count, bool softmax)
    -> std::vector<RankedClass>;

/// Empty if the class has no name.
auto label_of(const TensorSpec& output, std::size_t index) -> std::string_view;

}  // namespace portico
