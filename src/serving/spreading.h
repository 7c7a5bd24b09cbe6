#pragma once

// Engines fix their threads as a model loads, so one copy cannot suit both a crowd and a lone request. A slow model
// gets a second copy, whose runs take several cores while those are idle.

#include <functional>
#include <memory>

#include "base/byte_budget.h"
#include "base/worker_pool.h"
#include "serving/runner.h"

namespace portico {

struct IdleCores {
  WorkerPool& workers;
  ByteBudget& memory;  ///< For the weights of all second copies.
};

/// Loads and warms the model again, with this many threads to a run.
using LoadCopy = std::function<Result<std::unique_ptr<Runner>>(unsigned threads)>;

/// From here on `runner` hands a run to the copy if the other workers are idle. Call it before `runner` is shared.
auto spread_lone_runs(Runner& runner, const IdleCores& idle, const LoadCopy& load_copy) -> Result<void>;

}  // namespace portico
