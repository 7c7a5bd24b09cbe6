#pragma once

// The Open Inference Protocol (KServe v2), with the extensions that Triton's clients rely on.

#include "serving/api.h"
#include "transport/router.h"

namespace portico::kserve {

/// On REST and gRPC.
void add_routes(transport::Router& router, const ServingApi& api);

}  // namespace portico::kserve
