#pragma once

// Made-up inputs, for trials and warm-up.

#include <cstddef>
#include <cstdint>
#include <random>

#include "backend/signature.h"
#include "tensor/tensor.h"

namespace portico {

/// The shape nearest to these sizes that the input allows.
auto sample_shape(const TensorSpec& input, std::int64_t rows, std::int64_t other_sizes = 1) -> Shape;

/// The bytes of all inputs at their `sample_shape`, with no risk of overflow.
auto sample_size(const Signature& signature, std::int64_t rows, std::int64_t other_sizes = 1) -> double;

/// Every load draws the same values, so that it decides alike.
class SampleValues {  // NOLINT(bugprone-random-generator-seed)
 public:
  /// Integers are 0 or 1, which suit indices and masks.
  auto draw(DType type, Shape shape) -> Tensor;

 private:
  std::minstd_rand random_;
};

/// The size of a zero, a false or an empty string, all of whose bytes are zero.
auto size_of_zero(DType type) -> std::size_t;

auto zero_tensor(DType type, Shape shape) -> Tensor;

}  // namespace portico
