#pragma once

#include <memory>

#include "serving/adapter.h"
#include "serving/declared_view.h"
#include "serving/model_spec.h"
#include "serving/model_version.h"

namespace portico {

/// What the settings put between clients and one signature of a model, whatever runs that model.
struct Front {
  RowAxis row_axis;
  DeclaredView view;
  Adaptation adaptation;
};

/// Completes the spec's declared interface and adds to its notes. Fails if the settings do not fit the model.
auto plan_front(ModelSpec& spec, const Signature& native) -> Result<Front>;

/// The first stage of a chain that ends in `model`.
auto make_front(std::shared_ptr<Stage> model, Front front, const QueueSpec& order, const ServingResources& resources)
    -> std::shared_ptr<Stage>;

}  // namespace portico
