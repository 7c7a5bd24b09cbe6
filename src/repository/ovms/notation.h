#pragma once

// How OVMS writes sizes, layouts and conversions inside a string.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backend/load_options.h"
#include "base/result.h"
#include "repository/yaml.h"

namespace portico::ovms {

auto is_auto(const yaml::Value& value) -> bool;

/// "8", "-1" or "1:8". Nothing for "0", which leaves the model's own.
auto batch_size_in(const yaml::Value& value) -> Result<std::optional<SizeRange>>;

/// "(1,3,200:300,-1)".
auto shape_in(const yaml::Value& value) -> Result<std::vector<SizeRange>>;

/// "NHWC:NCHW", or "NCHW" for both.
auto layout_in(const yaml::Value& value) -> Result<Conversion<std::string>>;

/// "RGB:BGR". OVMS takes the right side as the client's, whatever its manual says.
auto color_in(const yaml::Value& value) -> Result<Conversion<std::string>>;

/// "uint8:fp32".
auto types_in(const yaml::Value& value) -> Result<Conversion<DType>>;

/// A number, "[1,2,3]", "(1,2,3)" or a list.
auto numbers_in(const yaml::Value& value) -> Result<std::vector<float>>;

/// The value's problem, as a feature that is not offered.
auto unsupported(const yaml::Value& value, std::string_view message) -> Failure;

}  // namespace portico::ovms
