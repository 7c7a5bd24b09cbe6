#pragma once

// Triton's clients treat axis 0 as a batch if, and only if, the model's configuration has a `max_batch_size`.

#include <cstdint>

#include "serving/model_version.h"

namespace portico::kserve {

/// If so, its `max_rows` is the owner's word on batches, also when that is 0.
auto declares_shapes(const DeclaredInterface& declared) -> bool;

/// The declared one, or else a number of rows up to which every request fits the model. 0 if it takes no batches.
auto max_batch_size(const ModelVersion& model) -> std::int64_t;

}  // namespace portico::kserve
