#pragma once

#include "serving/job.h"
#include "serving/model_version.h"

namespace portico {

/// Picks the job's signature and checks its names, then hands it to the model or refuses it.
void admit(const ModelVersion& model, Job job);

}  // namespace portico
