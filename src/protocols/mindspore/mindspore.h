#pragma once

// MindSpore Serving's two protocols: that of 1.1 and later, which calls methods on instances, and that of 2020, whose
// tensors go by position to a server's only model.

#include <cstddef>

#include "serving/api.h"
#include "transport/router.h"

namespace portico::mindspore {

struct Options {
  std::size_t max_queue = 0;    ///< Of a model, which one request's instances must not fill.
  bool takes_any_path = false;  ///< The 2020 REST form gets every POST that no earlier route does, not just "/".
};

/// On REST and gRPC.
void add_routes(transport::Router& router, const ServingApi& api, const Options& options);

}  // namespace portico::mindspore
