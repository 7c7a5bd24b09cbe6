#pragma once

#include "backend/servable.h"
#include "backend/signature.h"
#include "base/result.h"

namespace portico {

/// Checks the request's names against the signature, and puts its inputs in the signature's order.
auto arrange(Request& request, const Signature& signature) -> Result<void>;

/// Checks one input's type and shape.
auto check_input(const TensorSpec& spec, const Tensor& tensor) -> Result<void>;

}  // namespace portico
