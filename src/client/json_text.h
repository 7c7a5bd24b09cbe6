#pragma once

#include <string_view>

#include "base/result.h"
#include "tensor/tensor.h"

namespace portico::client {

/// Reads a JSON number or nested array, whose nesting is its shape. Strings make a `bytes` tensor whatever `type` is.
auto read_json_tensor(std::string_view text, DType type) -> Result<Tensor>;

}  // namespace portico::client
