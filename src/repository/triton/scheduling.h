#pragma once

// What a config says of where requests run, and how they wait and share a run.

#include <string_view>
#include <vector>

#include "base/result.h"
#include "repository/triton/config_file.h"
#include "serving/model_spec.h"

namespace portico::triton {

/// Sets `batching` and `queue`.
auto read_batching(const Config& config, ModelSpec& spec) -> Result<void>;

/// Sets `device` and `replicas`.
auto read_instance_groups(const Config& config, ModelSpec& spec) -> Result<void>;

/// Sets `threads`, from a count that `runs` runs share. One below 1 leaves the choice open.
auto read_threads(std::string_view count, unsigned runs, const Key& key, ModelSpec& spec) -> Result<void>;

struct Accelerator {
  const inference::ModelOptimizationPolicy::ExecutionAccelerators::Accelerator& entry;
  Key key;
  bool is_for_gpu = false;
};

/// Those for the CPU, then those for the GPU.
auto accelerators_of(const Config& config) -> std::vector<Accelerator>;

}  // namespace portico::triton
