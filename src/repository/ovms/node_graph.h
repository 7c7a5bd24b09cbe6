#pragma once

// A pipeline as OVMS has it: one flat list of nodes, where a node may split its outputs, and all that follow it run
// for each slice until one gathers them.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "serving/pipeline_spec.h"

namespace portico::ovms {

/// The node whose outputs are the pipeline's inputs.
inline constexpr std::string_view request_node = "request";

struct Connection {
  std::string tensor;  ///< As its reader calls it.
  std::string node;
  std::string alias;
};

struct Node {
  std::string name;
  ModelReference model;
  std::vector<Connection> inputs;
  std::map<std::string, std::string> outputs;  ///< From aliases to the model's names.
  std::optional<std::int64_t> slices;          ///< If it splits its outputs. Not positive for any number.
  std::string gathers_from;
  std::string origin;
};

struct NodeGraph {
  std::vector<Node> nodes{{.name = std::string{request_node}}};
  std::vector<std::string> inputs;
  std::vector<Connection> outputs;
};

/// The nodes between a split and its gathering become a group of steps that runs for each item.
auto to_pipeline(const NodeGraph& graph) -> Result<PipelineSpec>;

}  // namespace portico::ovms
