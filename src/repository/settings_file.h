#pragma once

#include "base/result.h"
#include "repository/folders.h"
#include "serving/model_spec.h"

namespace portico {

/// Sets what the nearest portico.yaml says, if there is one.
auto apply_settings_file(const ModelFolders& folders, ModelSpec& spec) -> Result<void>;

}  // namespace portico
