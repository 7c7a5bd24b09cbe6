#pragma once

#include "serving/catalog.h"
#include "transport/router.h"

namespace portico::admin {

/// gRPC's standard health service. Every service is as healthy as the catalog is ready.
void add_grpc_health(transport::Router& router, Catalog& catalog);

/// gRPC's reflection service, for every method in `router`.
void add_grpc_reflection(transport::Router& router);

}  // namespace portico::admin
