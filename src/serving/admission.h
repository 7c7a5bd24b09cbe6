#pragma once

#include <string_view>

#include "serving/job.h"
#include "serving/model_version.h"

namespace portico {

/// Where the requests for a signature start. An empty name means the default.
auto first_stage(const ModelVersion& model, std::string_view signature) -> Result<Stage*>;

/// Picks the job's signature and checks its names, then hands it to the model or refuses it.
void admit(const ModelVersion& model, Job&& job);

}  // namespace portico
