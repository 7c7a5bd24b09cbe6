#include "protocols/mindspore/mindspore.h"

#include "protocols/mindspore/services.h"

namespace portico::mindspore {

void add_routes(transport::Router& router, const ServingApi& api, const Options& options) {
  const Services services{api, options};
  add_instance_grpc(router, services);
  add_positional_grpc(router, services);
  if (!options.takes_any_path) add_instance_rest(router, services);
  add_positional_rest(router, services);
}

}  // namespace portico::mindspore
