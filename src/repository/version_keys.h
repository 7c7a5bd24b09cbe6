#pragma once

// The key `versions` of portico.yaml, which concerns the whole model and so is read before the rest.

#include "base/result.h"
#include "repository/model_file.h"
#include "rollout/source.h"

namespace portico {

/// Sets the policy and the aliases that the portico.yaml in the model's own folder gives, if any.
auto apply_version_settings(const Listing& model_folder, ModelPlan& plan) -> Result<void>;

}  // namespace portico
