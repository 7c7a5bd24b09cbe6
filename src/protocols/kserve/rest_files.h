#pragma once

// Bodies of the infer route that hold no JSON: a picture, a text, a form, or one bare tensor.

#include <vector>

#include "backend/signature.h"
#include "tensor/tensor.h"
#include "transport/http.h"

namespace portico::kserve {

auto holds_files(const transport::HttpRequest& request) -> bool;

/// Each file is one BYTES element of an input.
auto read_files(transport::HttpRequest& request, const Signature& signature) -> Result<std::vector<NamedTensor>>;

/// The body is the data of the model's one input, whose one free size is inferred.
auto read_bare_tensor(SharedBytes body, const Signature& signature) -> Result<NamedTensor>;

}  // namespace portico::kserve
