#pragma once

#include "serving/adapter.h"
#include "serving/model_spec.h"

namespace portico {

/// Gives the spec's image settings and labels to the tensors that they are for. Fails if one that the user wrote does
/// not fit.
auto plan_adaptation(const ModelSpec& spec, const Signature& declared) -> Result<Adaptation>;

}  // namespace portico
