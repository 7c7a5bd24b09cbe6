#pragma once

#include <string>
#include <string_view>

#include "serving/model_version.h"

namespace portico::cli {

/// A shell command that calls the model with zeros, having tried them on it. If the model takes none that are tried,
/// or runs code of its owner's, the command asks for its metadata instead.
auto example_call(const ModelVersion& model, std::string_view base_url) -> std::string;

}  // namespace portico::cli
