#pragma once

// The Open Inference Protocol (KServe v2), with the extensions that Triton's clients rely on.

#include "base/executor.h"
#include "serving/catalog.h"
#include "transport/router.h"

namespace portico::kserve {

void add_rest_routes(transport::Router& router, const Catalog& catalog, Executor& workers);
void add_grpc_methods(transport::Router& router, const Catalog& catalog, Executor& workers);

}  // namespace portico::kserve
