#include "rollout/next_step.h"

#include <algorithm>
#include <ranges>
#include <vector>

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

auto default_version(const VersionPolicy& policy, const VersionTable& versions) -> std::optional<std::int64_t> {
  const VersionSet chosen = chosen_versions(policy, versions);
  const VersionSet meant = policy.kind == Kind::listed ? VersionSet{std::from_range, policy.numbers} : chosen;
  const auto best = meant.empty() ? versions.end() : versions.find(*meant.begin());
  if (best != versions.end() && best->second.serving) return best->first;
  for (const auto& [number, facts] : std::views::reverse(versions)) {
    if (facts.serving && (facts.is_default || chosen.contains(number))) return number;
  }
  return std::nullopt;
}

auto next_step(const VersionPolicy& policy, const VersionSet& pinned, const VersionTable& versions)
    -> std::optional<Step> {
  const VersionSet chosen = chosen_versions(policy, versions);
  const auto is_wanted = [&](std::int64_t number) { return chosen.contains(number) || pinned.contains(number); };
  for (const auto& [number, facts] : std::views::reverse(versions)) {
    if (is_wanted(number) && facts.files == Files::untried) return Step{Step::Action::load, number};
  }

  std::vector<std::int64_t> surplus;  // The best stand-in first.
  for (const auto& [number, facts] : std::views::reverse(versions)) {
    if (facts.serving && !is_wanted(number)) surplus.insert(facts.is_default ? surplus.begin() : surplus.end(), number);
  }
  const std::size_t stand_ins = shortfall(policy, chosen);
  if (surplus.size() <= stand_ins) return std::nullopt;
  return Step{Step::Action::unload, surplus[stand_ins]};
}

}  // namespace portico
