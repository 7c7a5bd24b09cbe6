#pragma once

// The Open Inference Protocol (KServe v2), with the extensions that Triton's clients rely on.

#include "serving/api.h"
#include "transport/router.h"

namespace portico::kserve {

/// On REST and gRPC.
void add_routes(transport::Router& router, const ServingApi& api);

void add_rest_routes(transport::Router& router, const Catalog& catalog, Executor& workers);
void add_grpc_methods(transport::Router& router, const Catalog& catalog, Executor& workers);

}  // namespace portico::kserve
