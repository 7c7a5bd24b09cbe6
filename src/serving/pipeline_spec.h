#pragma once

// A graph of steps as plain data, which every reader of pipelines gives.

#include <string>
#include <vector>

#include "serving/model_spec.h"

namespace portico {

struct PipelineSpec {
  std::vector<std::string> inputs;

  auto operator==(const PipelineSpec&) const -> bool = default;
};

}  // namespace portico
