#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <core/session/onnxruntime_cxx_api.h>

#include "base/result.h"

namespace portico::ort {

/// Makes sessions run on `device`, which is "cuda" or "cuda:N", or says what this program or machine lacks.
auto use_cuda(std::string_view device, Ort::SessionOptions& options) -> Result<void>;

/// ONNX Runtime quietly leaves on the CPU whatever has no CUDA kernel, and arithmetic on shapes. This notes those
/// operators, and fails if they are the whole model. The session's options must have been through `use_cuda`.
auto check_placement(const Ort::Session& session, std::vector<std::string>& notes) -> Result<void>;

}  // namespace portico::ort
