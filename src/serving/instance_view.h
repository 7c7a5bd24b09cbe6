#pragma once

// A model as callers see it who send one instance at a time, and know nothing of its batches.

#include <cstddef>
#include <vector>

#include "serving/adapter.h"
#include "serving/model_version.h"

namespace portico {

struct InstanceForm {
  bool has_rows = true;  ///< The model's tensors have an axis of rows that an instance's lack, and rows stay apart.
  std::vector<std::size_t> whole_inputs;  ///< The positions of inputs that have no such axis even so.
};

/// The model's default signature for one instance. An input may have any shape that holds the right number of elements.
/// Where the batch is fixed, waiting instances share a run, which copies fill up; `runs_at_once` bounds those runs.
auto view_by_instance(ModelHandle model, const InstanceForm& form, unsigned runs_at_once,
                      const ServingResources& resources) -> Result<ModelHandle>;

}  // namespace portico
