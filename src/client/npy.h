#pragma once

#include <string_view>

#include "base/result.h"
#include "tensor/tensor.h"

namespace portico::client {

auto is_npy(std::string_view file) -> bool;

/// Reads what `numpy.save` writes: numbers, booleans or strings, in either byte order and either axis order.
auto read_npy(std::string_view file) -> Result<Tensor>;

}  // namespace portico::client
