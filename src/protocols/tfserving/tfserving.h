#pragma once

// TensorFlow Serving's protocol, with what OVMS and KServe's v1 protocol added to it.

#include "protocols/tfserving/options.h"
#include "serving/api.h"
#include "transport/limits.h"
#include "transport/router.h"

namespace portico::tfserving {

/// On REST and gRPC.
void add_routes(transport::Router& router, const ServingApi& api, Options options, const transport::Limits& limits);

}  // namespace portico::tfserving
