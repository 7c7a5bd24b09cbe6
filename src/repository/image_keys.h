#pragma once

#include <span>

#include "base/result.h"
#include "media/image_settings.h"
#include "repository/yaml_keys.h"

namespace portico {

/// The value of an `image` key: a preset's name, or a map of settings.
auto read_image_settings(const yaml::Value& value) -> Result<ImageSettings>;

/// The keys of that map, in the order that they must be read.
auto image_setting_keys() -> std::span<const yaml::Key<ImageSettings>>;

}  // namespace portico
