#pragma once

#include "base/byte_budget.h"
#include "base/executor.h"
#include "transport/address.h"
#include "transport/limits.h"

namespace portico::transport {

class Router;

/// What a port's connections share. Everything here outlives them.
struct Services {
  const Router& router;
  ByteBudget& budget;
  Executor& workers;
  Limits limits;
  Protocols protocols = Protocols::http_and_grpc;
};

}  // namespace portico::transport
