#pragma once

// What a step can call, each as a stage. They take inputs in their signature's order.

#include <memory>
#include <string>

#include "serving/adapter.h"
#include "serving/catalog.h"
#include "serving/pipeline_spec.h"

namespace portico {

/// Finds the model anew for each call, so it follows a swap and keeps no version loaded. `present` is what it finds
/// now.
auto make_catalog_target(const Catalog& catalog, ModelReference reference, const ModelVersion& present,
                         std::string signature) -> Result<std::shared_ptr<Stage>>;

auto make_part_target(ModelHandle part, std::string signature) -> Result<std::shared_ptr<Stage>>;

/// Quick work runs on a thread that its caller offers. The rest waits for a worker, in the given `order`.
auto make_built_in_target(const StepSettings& settings, const QueueSpec& order, const ServingResources& resources)
    -> Result<std::shared_ptr<Stage>>;

}  // namespace portico
