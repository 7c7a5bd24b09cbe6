#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "pull/settings.h"
#include "rollout/source.h"

namespace portico {

/// Keeps the copies of what sources name. Only `pull_all` and its own thread download, so no listing or load can, and
/// the loader sees nothing but local files that change.
class Puller {
 public:
  /// The interpreter of models, if there is one, pulls unless the settings name another.
  Puller(PullSettings settings, const std::optional<std::string>& models_python);

  /// The same source, whose missing copies fail with the reason that they are missing. It must not outlive this.
  auto explaining(Source source) -> Source;

  /// Takes over the source's remotes. Call it before `pull_all`.
  auto adopt(Source source) -> Source;

  /// Fetches the hub's models that are not in the cache, and brings repositories up to date. A copy that cannot be
  /// updated stays in use.
  void pull_all(const std::stop_token& give_up = {});

  /// From here on, repeats that in the background. A source that may come to name more is asked each `poll_interval`.
  void follow(Duration poll_interval);

 private:
  auto addresses() const -> std::set<std::string>;
  void update(const std::string& address, bool is_at_start, const std::stop_token& give_up);
  auto check_copy(const std::string& address) const -> Result<void>;
  void run(const std::stop_token& stop, Duration pause);

  PullSettings settings_;
  std::vector<std::function<std::vector<std::string>()>> remotes_;
  std::map<std::string, TimePoint> next_pulls_;

  mutable std::mutex mutex_;
  std::map<std::string, Result<void>> outcomes_;
  std::jthread thread_;
};

}  // namespace portico
