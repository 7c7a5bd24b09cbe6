#pragma once

#include <string_view>

#include "serving/api.h"
#include "transport/router.h"

namespace portico::openai {

/// Clients name a model as its hub does, "ORG/NAME", and it is served as NAME.
auto find_model(const CatalogView& catalog, std::string_view name) -> Result<ModelHandle>;

void add_model_routes(transport::Router& router, const ServingApi& api);

}  // namespace portico::openai
