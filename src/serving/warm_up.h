#pragma once

#include <memory>
#include <string>
#include <vector>

#include "serving/adapter.h"
#include "serving/declared_view.h"
#include "serving/model_spec.h"
#include "serving/runner.h"

namespace portico {

/// Runs the warm-ups as clients' requests would be run, but on the calling thread and past every queue's rules.
/// Returns a note for each failure that is allowed.
auto run_warm_ups(const std::vector<WarmUp>& warm_ups, Runner& runner, const DeclaredView& view,
                  const Adaptation& adaptation, const ServingResources& resources) -> Result<std::vector<std::string>>;

/// The same for a model that answers on another thread, which is waited for. `deadline` is that of each request.
auto run_warm_ups(const std::vector<WarmUp>& warm_ups, std::shared_ptr<Stage> model, const DeclaredView& view,
                  const Adaptation& adaptation, const ServingResources& resources, TimePoint deadline)
    -> Result<std::vector<std::string>>;

}  // namespace portico
