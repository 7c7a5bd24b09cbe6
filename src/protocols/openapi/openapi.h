#pragma once

// /openapi.json: the REST routes that applications call, described for the models that serve. It shares no code with
// the protocols that answer them; the tests hold their replies to it.

#include "serving/api.h"
#include "transport/router.h"

namespace portico::openapi {

struct Options {
  bool needs_key = false;
};

void add_routes(transport::Router& router, const ServingApi& api, Options options);

}  // namespace portico::openapi
