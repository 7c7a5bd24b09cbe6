#pragma once

#include <filesystem>

#include "base/result.h"
#include "repository/triton/layout.h"
#include "rollout/source.h"

namespace portico::triton {

/// Reads a model's folder. Whatever its versions share is checked here, so that a fault in it is told once.
auto read_plan(const std::filesystem::path& folder, const Options& options) -> Result<ModelPlan>;

}  // namespace portico::triton
