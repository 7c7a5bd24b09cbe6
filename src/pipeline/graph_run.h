#pragma once

#include <memory>

#include "pipeline/graph.h"

namespace portico {

/// Runs the steps that a request's outputs need, each as soon as its inputs exist. It checks no input itself.
auto make_graph_stage(Graph graph) -> std::shared_ptr<Stage>;

}  // namespace portico
