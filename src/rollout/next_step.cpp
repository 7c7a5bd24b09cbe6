#include "rollout/next_step.h"

#include <algorithm>
#include <ranges>

namespace portico {
namespace {

using Files = VersionFacts::Files;
using Kind = VersionPolicy::Kind;

/// How many versions must stay past their time, since those that should replace them do not serve.
auto shortfall(const VersionPolicy& policy, const VersionSet& chosen) -> std::size_t {
  const std::size_t promised = policy.kind == Kind::listed ? VersionSet{std::from_range, policy.numbers}.size() : 1;
  return promised - std::min(promised, chosen.size());
}

}  // namespace

auto chosen_versions(const VersionPolicy& policy, const VersionTable& versions) -> VersionSet {
  VersionSet chosen;
  for (const auto& [number, facts] : std::views::reverse(versions)) {
    if (policy.kind == Kind::latest && chosen.size() == policy.count) break;
    if (policy.kind == Kind::listed && !std::ranges::contains(policy.numbers, number)) continue;
    if (facts.files == Files::untried || (facts.serving && facts.files != Files::absent)) chosen.insert(number);
  }
  return chosen;
}

auto next_step(const VersionPolicy& policy, const VersionSet& pinned, const VersionTable& versions)
    -> std::optional<Step> {
  const VersionSet chosen = chosen_versions(policy, versions);
  const auto is_wanted = [&](std::int64_t number) { return chosen.contains(number) || pinned.contains(number); };
  for (const auto& [number, facts] : std::views::reverse(versions)) {
    if (is_wanted(number) && facts.files == Files::untried) return Step{Step::Action::load, number};
  }

  std::size_t stand_ins = shortfall(policy, chosen);
  for (const auto& [number, facts] : std::views::reverse(versions)) {
    if (!facts.serving || is_wanted(number)) continue;
    if (stand_ins == 0) return Step{Step::Action::unload, number};
    --stand_ins;
  }
  return std::nullopt;
}

}  // namespace portico
