#pragma once

#include <cstddef>

#include "backend/engine.h"
#include "base/executor.h"
#include "serving/model_spec.h"
#include "serving/model_version.h"

namespace portico {

/// What every model is served with.
struct ServingResources {
  Executor& workers;
  unsigned worker_count;
  std::size_t max_queue;
};

/// Loads a model on `engine`, and decides how it is batched and where it runs.
auto load_model(ModelSpec spec, Engine& engine, const ServingResources& resources) -> Result<ModelHandle>;

}  // namespace portico
