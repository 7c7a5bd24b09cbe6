#pragma once

// The key `pipeline` of portico.yaml.

#include <filesystem>
#include <functional>

#include "base/result.h"
#include "repository/folders.h"
#include "repository/step_keys.h"
#include "repository/yaml.h"
#include "serving/model_spec.h"

namespace portico {

/// The file that is being read, and the readers of its other keys.
struct PipelineContext {
  const ModelFolders& folders;
  std::filesystem::path file;
  LabelReader read_labels;
  std::function<Result<void>(const yaml::Value&, ModelSpec&)> read_settings;
};

/// Call it after the file's other keys have been read.
auto read_pipeline(const yaml::Value& value, const PipelineContext& context, ModelSpec& spec) -> Result<void>;

/// Whether the nearest portico.yaml has this key, or seems to but is broken.
auto describes_pipeline(const ModelFolders& folders) -> bool;

}  // namespace portico
