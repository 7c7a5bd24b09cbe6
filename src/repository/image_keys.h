#pragma once

#include "base/result.h"
#include "media/image_settings.h"
#include "repository/yaml.h"

namespace portico {

/// The value of an `image` key: a preset's name, or a map of settings.
auto read_image_settings(const yaml::Value& value) -> Result<ImageSettings>;

}  // namespace portico
