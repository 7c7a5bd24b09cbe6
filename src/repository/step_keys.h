#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "repository/yaml.h"
#include "serving/model_spec.h"
#include "serving/step_settings.h"

namespace portico {

/// Reads the value of a `labels` key, which may name a file in the model's folder.
using LabelReader = std::function<Result<Labels>(const yaml::Value&)>;

auto built_in_step_names() -> std::vector<std::string_view>;

/// `name` holds a built-in step's name. `options` is its map, or a node of no kind at the step's line.
auto read_step_settings(const yaml::Value& name, const yaml::Value& options, const LabelReader& read_labels)
    -> Result<StepSettings>;

}  // namespace portico
