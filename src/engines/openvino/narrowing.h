#pragma once

// OpenVINO computes INT64, UINT64 and UINT32 as INT32, and FP64 as FP32, without a word.

#include <filesystem>
#include <string_view>

#include <openvino/core/model.hpp>

#include "base/result.h"
#include "tensor/tensor.h"

namespace portico::vino {

/// Fails if an element is beyond the narrower type's range.
auto check_narrowing(std::string_view input, const Tensor& tensor) -> Result<void>;

/// Fails if the model computes with a constant that is beyond it, and warns of results that may be.
auto check_narrowing(const ov::Model& model, const std::filesystem::path& path) -> Result<void>;

}  // namespace portico::vino
