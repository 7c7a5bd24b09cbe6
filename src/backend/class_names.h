#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backend/signature.h"

namespace portico {

/// Reads Ultralytics' `names` metadata, a Python dict such as `{0: 'cat', 1: 'dog'}`. Empty for anything else.
auto parse_class_names(std::string_view dict) -> std::vector<std::string>;

/// Gives `names` to the outputs that have one value for each class in a row, or for each box as in
/// [N, 4 + classes, boxes], and no labels yet.
void label_class_scores(std::span<TensorSpec> outputs, const std::vector<std::string>& names);

}  // namespace portico
