#pragma once

#include <span>

#include "rollout/file_stamp.h"
#include "serving/catalog.h"
#include "serving/pipeline_spec.h"

namespace portico {

/// Covers all that a pipeline takes from the models that it calls as it loads: whether they serve, their tensors and
/// labels, and whom they call in turn. New weights leave it as it is.
auto stamp_callees(std::span<const ModelReference> callees, const Catalog& catalog) -> Stamp;

}  // namespace portico
