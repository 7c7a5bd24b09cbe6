#pragma once

// Deciding which of two is faster, on a machine whose speed drifts.

#include <functional>

#include "base/clock.h"
#include "base/result.h"
#include "tuning/load.h"

namespace portico::tuning {

struct DuelRules {
  unsigned concurrency = 16;
  Duration max_p99 = Duration::max();  ///< A turn is repeated with half the callers until it is within this.
  Duration turn = std::chrono::milliseconds{500};
  unsigned rounds = 5;

  /// How much better a challenger must be to take a round.
  static constexpr double margin = 1.05;
};

struct Score {
  unsigned concurrency = 0;
  double throughput = 0;
  Duration p50{};
  Duration p99{};
  bool is_within_limit = true;
};

struct Duel {
  Score holder;  ///< Each side's median round.
  Score challenger;
  double ratio = 1;  ///< The median of the rounds' ratios of throughput, challenger to holder.
  unsigned rounds = 0;
  unsigned rounds_won = 0;
  bool is_won = false;  ///< The challenger took at least four rounds in five.
};

using Measure = std::function<Measurement(const Load&)>;

/// The two take turns, and who goes first alternates. It ends after three rounds if the challenger cannot win, and
/// fails if any request does.
auto run_duel(const Measure& holder, const Measure& challenger, const DuelRules& rules) -> Result<Duel>;

/// One side's median, with no opponent.
auto run_alone(const Measure& measure, const DuelRules& rules) -> Result<Score>;

}  // namespace portico::tuning
