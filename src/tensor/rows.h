#pragma once

// Joining and cutting tensors along axis 0.

#include <cstdint>
#include <span>

#include "tensor/tensor.h"

namespace portico {

/// Whether two tensors of rank 1 or more differ in nothing but their number of rows.
auto have_like_rows(const Tensor& first, const Tensor& second) -> bool;

/// A copy of the parts, one after another. There must be at least one, and all must have like rows.
auto join_rows(std::span<const Tensor* const> parts) -> Tensor;

/// Removes the first `count` rows of `rest`, and returns them as a view that shares its owner.
auto take_rows(Tensor& rest, std::int64_t count) -> Tensor;

}  // namespace portico
