#pragma once

// Metadata is built once, as the gRPC message. REST sends the same fields.

#include <string_view>

#include "schemas/kserve.pb.h"
#include "serving/catalog.h"

namespace portico::kserve {

auto server_metadata() -> inference::ServerMetadataResponse;

auto model_metadata(const Catalog& catalog, std::string_view name, std::string_view version)
    -> Result<inference::ModelMetadataResponse>;

}  // namespace portico::kserve
