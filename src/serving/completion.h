#pragma once

#include "backend/signature.h"
#include "serving/model_spec.h"
#include "serving/model_version.h"

namespace portico {

/// Settles what the declared interface leaves to the model, so that its shapes and those of the warm-ups are whole.
/// Whatever contradicts the model is left for `fit_declared` to report.
auto complete_interface(ModelSpec& spec, const Signature& native) -> RowAxis;

}  // namespace portico
