#include "protocols/kserve/kserve.h"

#include "protocols/kserve/services.h"

namespace portico::kserve {

void add_routes(transport::Router& router, const ServingApi& api) {
  const auto services = std::make_shared<Services>(api);
  add_rest_inference(router, services);  // First, since routes are tried in order.
  add_rest_calls(router, services);
  add_grpc_inference(router, services);
  add_grpc_calls(router, services);
}

}  // namespace portico::kserve
