#pragma once

#include "backend/servable.h"
#include "backend/signature.h"
#include "base/result.h"

namespace portico {

/// Checks the request's names against the signature, and puts its inputs in the signature's order.
auto arrange(Request& request, const Signature& signature) -> Result<void>;

/// Checks one input's type and shape.
auto check_input(const TensorSpec& spec, const Tensor& tensor) -> Result<void>;

/// Checks that an input has from 1 to `max_rows` rows, and as many as the request's first. A scalar counts as one.
auto check_rows(const TensorSpec& spec, const Tensor& tensor, const NamedTensor& first, std::int64_t max_rows)
    -> Result<void>;

/// For a request that leads to many calls, each of which gets a copy of its id and parameters.
auto check_inheritance(const Request& request) -> Result<void>;

}  // namespace portico
