#pragma once

#include "base/result.h"
#include "media/detect_settings.h"
#include "repository/yaml.h"

namespace portico {

/// The value of a `detect` key: a format's name, or a map of settings.
auto read_detect_settings(const yaml::Value& value) -> Result<DetectSettings>;

/// The same map, without a format.
auto read_suppression_settings(const yaml::Value& value) -> Result<DetectSettings>;

/// A number from 0 to 1.
auto read_share(const yaml::Value& value) -> Result<double>;

}  // namespace portico
