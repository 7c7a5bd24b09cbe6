#pragma once

#include <optional>
#include <set>

#include "tuning/duel.h"

namespace portico::tuning {

/// In the order in which they are searched.
enum class Aspect { engine, shape, precision, cores, batching };

struct TuneOptions {
  std::set<Aspect> aspects{Aspect::engine, Aspect::shape, Aspect::cores, Aspect::batching};
  DuelRules rules;
  unsigned cores = 1;               ///< The server's.
  bool is_engine_forced = false;    ///< By a flag, which outranks portico.yaml.
  bool allows_narrowing = false;    ///< The winner may refuse requests that the model now takes.
  std::optional<double> tolerance;  ///< Of `compare_answers`. By default, it follows the precision.
};

}  // namespace portico::tuning
