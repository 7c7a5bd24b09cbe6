#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "tuning/contender.h"
#include "tuning/duel.h"
#include "tuning/options.h"
#include "tuning/workload.h"

namespace portico::tuning {

enum class Verdict { better, no_better, narrows, differs, fails };

/// One contender against the best before it.
struct Attempt {
  Settings settings;  ///< All of its changes to the model's own.
  Verdict verdict = Verdict::fails;
  std::optional<Duel> duel;
  std::optional<double> error;  ///< Of its answers, against those with the model's own settings.
  std::string reason;           ///< Why it narrows, differs or fails.
};

struct Tuning {
  Score own;  ///< With the model's own settings.
  std::vector<Attempt> attempts;

  /// The best against the model's own settings, in fresh rounds, since the best of many tries is also the luckiest.
  std::optional<Attempt> final_round;
  std::optional<Duel> lone_caller;  ///< The same two, if the best won and was measured with several callers.

  Settings winner;                    ///< Empty if the model's own settings stay.
  std::vector<std::string> cautions;  ///< What it changes besides speed.
  std::vector<std::string> notes;     ///< What was not tried, and why.
  bool meets_limit = true;            ///< If not, there is no winner.
};

/// Improves one aspect at a time, with no more than two contenders loaded. `own` has the model's own settings.
auto tune(std::unique_ptr<Contender> own, const Enter& enter, const Workload& workload, const TuneOptions& options,
          const std::function<void(double share_done, const Settings& trying)>& progress) -> Result<Tuning>;

}  // namespace portico::tuning
