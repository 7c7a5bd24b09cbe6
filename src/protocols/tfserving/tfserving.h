#pragma once

// The routes under /v1, which report versions as TensorFlow Serving does.

#include "serving/api.h"
#include "transport/router.h"

namespace portico::tfserving {

void add_routes(transport::Router& router, const ServingApi& api);

}  // namespace portico::tfserving
