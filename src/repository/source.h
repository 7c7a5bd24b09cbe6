#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "serving/model_spec.h"

namespace portico {

/// A model that a source names, or why it cannot be served.
struct FoundModel {
  std::string name;
  Result<ModelSpec> spec;
};

/// Reads `[NAME=]PATH`, where the path is a model file, a model's folder or a folder of models. Never empty.
auto read_source(std::string_view source) -> std::vector<FoundModel>;

}  // namespace portico
