#pragma once

// What to load or unload next, decided from plain facts.

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "rollout/source.h"

namespace portico {

struct VersionFacts {
  enum class Files {
    absent,
    changing,  ///< Still being written.
    untried,   ///< Not read since they last changed.
    tried,
  };

  Files files = Files::absent;
  bool serving = false;
  bool is_default = false;  ///< So far.
};

using VersionTable = std::map<std::int64_t, VersionFacts>;
using VersionSet = std::set<std::int64_t, std::greater<>>;

struct Step {
  enum class Action { load, unload };

  Action action;
  std::int64_t version;

  auto operator==(const Step&) const -> bool = default;
};

/// Those that the policy picks, among the ones that serve or yet may.
auto chosen_versions(const VersionPolicy& policy, const VersionTable& versions) -> VersionSet;

/// The one for requests that name none. It stays as it is until the one that the policy means serves.
auto default_version(const VersionPolicy& policy, const VersionTable& versions) -> std::optional<std::int64_t>;

/// Loads come first, highest first. A version is unloaded only once what replaces it serves.
/// `pinned` are wanted whatever the policy says.
auto next_step(const VersionPolicy& policy, const VersionSet& pinned, const VersionTable& versions)
    -> std::optional<Step>;

}  // namespace portico
