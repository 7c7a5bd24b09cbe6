#pragma once

// MindSpore Serving's servables: a folder with servable_config.py, and the model files in numbered folders. Only Python
// can read that file, so a version's spec just names it, and its methods are read as the version loads.

#include <string_view>
#include <vector>

#include "repository/model_file.h"
#include "rollout/source.h"
#include "serving/instance_view.h"

namespace portico::mindspore {

inline constexpr std::string_view servable_config = "servable_config.py";

auto is_servable(const Listing& listing) -> bool;

/// It has no name yet. Its specs have the format `servable_config`.
auto entry_of_servable(const Listing& listing) -> ModelEntry;

struct DeclaredModel {
  std::string key;  ///< What the servable's functions call it.
  ModelSpec spec;
  InstanceForm form;
};

struct ServablePlan {
  /// With a pipeline for each method. Their parts are the functions, whose format is `servable_config`, and the models,
  /// each to be seen by instance.
  ModelSpec spec;
  std::vector<DeclaredModel> models;
};

/// `description` is what the worker says of the spec's file.
auto plan_servable(const ModelSpec& spec, std::string_view description) -> Result<ServablePlan>;

}  // namespace portico::mindspore
