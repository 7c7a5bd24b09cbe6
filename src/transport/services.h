#pragma once

#include "base/byte_budget.h"
#include "base/executor.h"
#include "transport/limits.h"

namespace portico::transport {

class Router;

/// What all connections share. Everything here outlives them.
struct Services {
  const Router& router;
  ByteBudget& budget;
  Executor& workers;
  Limits limits;
};

}  // namespace portico::transport
