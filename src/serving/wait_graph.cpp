#include "serving/wait_graph.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

namespace portico {

auto WaitGraph::occupy(const Model& model, const CallChain& chain,
                       std::span<const std::shared_ptr<const CallChain>> callers) -> Handle {
  const std::scoped_lock lock{mutex_};
  std::set held_up{++last_id_};
  for (const auto& caller : callers) held_up.insert_range(held_up_by(*caller));
  const auto turn = turns_.emplace(&chain, Turn{last_id_, &model, {held_up.begin(), held_up.end()}}).first;
  return {this, [this, turn](const void*) {
            const std::scoped_lock relock{mutex_};
            turns_.erase(turn);
          }};
}

auto WaitGraph::wait_for(const Model& model, const CallChain& callers) -> std::optional<Handle> {
  const std::scoped_lock lock{mutex_};
  TurnIds held_up = held_up_by(callers);
  if (held_up.empty()) return Handle{};
  const auto wait = waits_.insert(waits_.end(), {&model, std::move(held_up)});
  if (is_stuck(model)) {
    waits_.erase(wait);
    return std::nullopt;
  }
  return Handle{this, [this, wait](const void*) {
                  const std::scoped_lock relock{mutex_};
                  waits_.erase(wait);
                }};
}

/// Other callers, such as pipelines, occupy nothing as they wait.
auto WaitGraph::held_up_by(const CallChain& callers) const -> TurnIds {
  for (const CallChain* caller = &callers; caller; caller = caller->outer.get()) {
    if (const auto turn = turns_.find(caller); turn != turns_.end()) return turn->second.held_up;
  }
  return {};
}

/// It suspects every model that is waited for, then clears those with an instance that waits for no suspect.
auto WaitGraph::is_stuck(const Model& model) const -> bool {
  const auto turns = std::views::values(turns_);
  if (std::ranges::count(turns, &model, &Turn::model) < model.instances) return false;

  std::set<const Model*> suspects{std::from_range, waits_ | std::views::transform(&Wait::model)};
  while (suspects.contains(&model)) {
    std::set<std::uint64_t> held_up;
    for (const Wait& wait : waits_) {
      if (suspects.contains(wait.model)) held_up.insert_range(wait.held_up);
    }
    const auto can_move = [&](const Model* suspect) {
      const auto is_held_up = [&](const Turn& turn) { return turn.model == suspect && held_up.contains(turn.id); };
      return std::ranges::count_if(turns, is_held_up) < suspect->instances;
    };
    if (std::erase_if(suspects, can_move) == 0) return true;
  }
  return false;
}

}  // namespace portico
