#pragma once

// Runs at load, on made-up inputs. A trial proves nothing about a graph, so it may only rule things out.

#include "serving/runner.h"
#include "serving/scheduler.h"

namespace portico {

/// True if sample rows get other answers together than they get alone.
auto rows_affect_each_other(Runner& runner) -> bool;

/// False if a batch takes about as long as its rows would one by one.
auto batching_pays(Runner& runner) -> bool;

/// Empty if even the smallest request is slower than a hand-off.
auto measure_quick_shapes(Runner& runner) -> QuickShapes;

/// Whether the smallest request is so large that copying it into a batch costs more than sharing a run saves.
auto has_large_rows(const Signature& signature) -> bool;

}  // namespace portico
