#pragma once

#include "base/result.h"
#include "tensor/tensor.h"

namespace portico::client {

/// The same values in another fixed-width type. Fails if one would change, except that FP64, which NumPy makes unless
/// told otherwise, is rounded to a narrower floating type whose range holds it.
auto cast(const Tensor& tensor, DType type) -> Result<Tensor>;

}  // namespace portico::client
