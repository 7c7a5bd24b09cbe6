#pragma once

#include <string_view>

#include "base/result.h"
#include "repository/folders.h"
#include "serving/model_spec.h"

namespace portico {

/// Sets what the nearest portico.yaml says, if there is one.
auto apply_settings_file(const ModelFolders& folders, ModelSpec& spec) -> Result<void>;

/// Sets what a portico.yaml with this text would. It cannot name other files.
auto apply_settings_text(std::string_view text, ModelSpec& spec) -> Result<void>;

}  // namespace portico
