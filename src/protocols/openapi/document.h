#pragma once

#include <span>
#include <string>

#include "protocols/openapi/model_paths.h"
#include "protocols/openapi/openapi.h"

namespace portico::openapi {

/// The whole OpenAPI 3.1 document, as JSON.
auto write_document(std::span<const DescribedModel> models, const Options& options) -> std::string;

}  // namespace portico::openapi
