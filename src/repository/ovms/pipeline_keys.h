#pragma once

// An item of `pipeline_config_list`.

#include <filesystem>

#include "base/result.h"
#include "repository/yaml.h"
#include "serving/model_spec.h"

namespace portico::ovms {

/// `file` is the config that it is in.
auto read_pipeline(const yaml::Value& item, const std::filesystem::path& file) -> Result<ModelSpec>;

}  // namespace portico::ovms
