#pragma once

#include "base/byte_budget.h"
#include "base/lane.h"
#include "transport/address.h"
#include "transport/limits.h"

namespace portico::transport {

class Router;

/// What a port's connections share. Everything here outlives them.
struct Services {
  const Router& router;
  ByteBudget& budget;
  Lane& workers;
  Limits limits;
  Protocols protocols = Protocols::http_and_grpc;
  bool is_surplus = false;  ///< These connections are over `max_connections`, and are kept only to be told so.
};

}  // namespace portico::transport
