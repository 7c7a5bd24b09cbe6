#pragma once

// One model's settings: a `config` in config.json, or the flags of the same names.

#include <filesystem>
#include <string>
#include <string_view>

#include "base/result.h"
#include "repository/yaml.h"
#include "rollout/source.h"
#include "serving/model_spec.h"

namespace portico::ovms {

struct ModelSettings {
  std::filesystem::path base_path;  ///< As written.
  VersionPolicy policy;
  ModelSpec spec;  ///< With no file yet.
};

auto name_in(const yaml::Value& value) -> Result<std::string>;

auto read_model_settings(const yaml::Value& config) -> Result<ModelSettings>;

inline constexpr std::string_view no_mediapipe =
    "MediaPipe graphs are not supported; serve the graph's models, and call them from the client";

}  // namespace portico::ovms
