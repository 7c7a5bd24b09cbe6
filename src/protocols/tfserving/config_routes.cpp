#include "protocols/tfserving/tfserving.h"

namespace portico::tfserving {

void add_routes(transport::Router& /*router*/, const ServingApi& /*api*/) {}

}  // namespace portico::tfserving
