#pragma once

#include "backend/engine.h"
#include "backend/tokenizer.h"
#include "serving/adapter.h"
#include "serving/model_spec.h"
#include "serving/model_version.h"

namespace portico {

/// In our spelling or in OpenVINO's.
auto is_on_cpu(const ModelSpec& spec) -> bool;

/// Loads a model on `engine`, and decides how it is batched and where it runs. Only a model that takes text needs
/// `load_tokenizer`.
auto load_model(ModelSpec spec, Engine& engine, const ServingResources& resources,
                const LoadTokenizer& load_tokenizer = {}) -> Result<ModelHandle>;

}  // namespace portico
