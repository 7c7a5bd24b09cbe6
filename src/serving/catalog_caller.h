#pragma once

#include <memory>

#include "backend/model_caller.h"
#include "serving/api.h"

namespace portico {

/// Lets models do to the catalog's models what clients may.
auto make_catalog_caller(const ServingApi& api) -> std::shared_ptr<ModelCaller>;

}  // namespace portico
