#pragma once

#include "backend/engine.h"
#include "serving/adapter.h"
#include "serving/model_spec.h"
#include "serving/model_version.h"

namespace portico {

/// Loads a model on `engine`, and decides how it is batched and where it runs.
auto load_model(ModelSpec spec, Engine& engine, const ServingResources& resources) -> Result<ModelHandle>;

}  // namespace portico
