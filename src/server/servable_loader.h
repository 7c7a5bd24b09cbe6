#pragma once

#include "pipeline/loader.h"
#include "server/engines.h"

namespace portico {

/// Loads one of MindSpore Serving's servables: a worker tells what its servable_config.py declares, and then its models
/// and functions become the parts of a pipeline for each method.
auto load_servable(const ModelSpec& spec, Engines& engines, const PipelineServices& services) -> Result<ModelHandle>;

}  // namespace portico
