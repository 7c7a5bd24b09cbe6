#pragma once

#include "base/result.h"
#include "media/text_settings.h"
#include "repository/folders.h"
#include "repository/yaml.h"

namespace portico {

/// The value of a `text` key.
auto read_text_settings(const yaml::Value& value, const ModelFolders& folders) -> Result<TextSettings>;

}  // namespace portico
