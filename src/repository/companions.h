#pragma once

// The files that come with a model: portico.yaml, labels.txt, config.json and preprocessor_config.json.

#include "base/result.h"
#include "serving/model_spec.h"

namespace portico {

/// Adds what the files beside `spec.file` say. Only a bad portico.yaml, or a file that it names, is a failure.
auto with_companions(ModelSpec spec) -> Result<ModelSpec>;

}  // namespace portico
