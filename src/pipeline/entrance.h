#pragma once

#include <memory>
#include <vector>

#include "serving/adapter.h"
#include "serving/model_version.h"

namespace portico {

struct Entrance {
  std::shared_ptr<Stage> first_stage;
  RowAxis row_axis;
};

/// Puts before a graph what any model has before it, but lets pictures and text through undecoded to steps that take
/// them. The entrance keeps `parts` loaded. As `plan_front` does, it completes the spec.
auto make_entrance(std::shared_ptr<Stage> graph, std::vector<ModelHandle> parts, ModelSpec& spec,
                   const ServingResources& resources) -> Result<Entrance>;

}  // namespace portico
