#pragma once

// Which settings are worth a try.

#include <span>
#include <vector>

#include "base/result.h"
#include "tuning/contender.h"
#include "tuning/options.h"

namespace portico::tuning {

/// The best settings so far, and the inputs that are measured. A request that was written whole has none.
struct Situation {
  const Loaded& best;
  std::span<const NamedTensor> inputs;
  const TuneOptions& options;
};

struct Topic {
  Aspect aspect;

  /// Changes to the best settings, each a contender. It fails with the reason if the owner might expect some.
  Result<std::vector<Settings>> (*propose)(const Situation&);
};

/// In the order to search them.
auto topics() -> std::span<const Topic>;

}  // namespace portico::tuning
