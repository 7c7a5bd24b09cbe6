#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"

namespace portico {

/// What must hold, once the models asked for at start have been tried, for the server to turn ready.
enum class Readiness {
  any_model,    ///< One of them can answer.
  every_model,  ///< All can, but for those refused as unsupported.
  always,
};

struct RolloutSettings {
  Duration poll_interval{};  ///< Zero to look at the files only when asked.
  Readiness readiness = Readiness::any_model;

  /// The models to load at start; others then wait to be asked for. Absent for all, also those that appear later.
  std::optional<std::vector<std::string>> only;

  /// Gives free memory back to the system, after models have been loaded or freed.
  void (*release_memory)() = nullptr;
};

}  // namespace portico
