#pragma once

// Text as rows of a UINT8 matrix, padded with zeros, for models that tokenise inside their graph.

#include <cstddef>
#include <span>
#include <string_view>

#include "backend/signature.h"
#include "base/result.h"
#include "tensor/tensor.h"

namespace portico {

auto is_byte_matrix(const TensorSpec& spec) -> bool;

/// One row for each text: one wider than the longest, or as near to that as the model allows. Takes no memory.
auto padded_shape(std::span<const std::string_view> texts, const TensorSpec& spec, std::size_t max_bytes)
    -> Result<Shape>;

/// `shape` must be their `padded_shape`.
auto pad_texts(std::span<const std::string_view> texts, Shape shape) -> Tensor;

/// Each row of a UINT8 matrix as a `bytes` element, up to its first zero.
auto unpad_texts(const Tensor& rows) -> Tensor;

}  // namespace portico
