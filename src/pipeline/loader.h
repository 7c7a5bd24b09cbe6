#pragma once

#include <functional>

#include "serving/adapter.h"
#include "serving/catalog.h"
#include "serving/model_spec.h"

namespace portico {

struct PipelineServices {
  const Catalog& catalog;  ///< It must outlive the pipeline's requests.
  ServingResources resources;
  std::function<Result<ModelHandle>(ModelSpec)> load_part;
};

/// Loads the spec's pipelines and their parts as one version. The models that they call must be serving.
auto load_pipeline(ModelSpec spec, const PipelineServices& services) -> Result<ModelHandle>;

}  // namespace portico
