#pragma once

#include "serving/api.h"
#include "transport/router.h"

namespace portico::console {

/// The page at `/`, its files, and `/status`, which it reads. Add them before any other route for `/`, which then
/// answers those who do not ask for HTML.
void add_routes(transport::Router& router, const ServingApi& api);

}  // namespace portico::console
