#pragma once

#include <memory>

#include "backend/hosted.h"
#include "serving/adapter.h"
#include "serving/model_spec.h"
#include "serving/model_version.h"

namespace portico {

class WaitGraph;

/// How a model that runs elsewhere reaches others.
struct Neighbours {
  std::shared_ptr<ModelCaller> models;
  std::shared_ptr<WaitGraph> waits;  ///< One for all models that can call each other.
};

/// The options of the spec's first instance, which can call no other model.
auto host_options(const ModelSpec& spec, const ServingResources& resources) -> HostOptions;

/// As `load_model`, for a model that runs elsewhere. It has one instance unless the spec asks for more.
auto load_hosted(ModelSpec spec, HostedEngine& engine, const ServingResources& resources, const Neighbours& neighbours)
    -> Result<ModelHandle>;

}  // namespace portico
