#include "tuning/duel.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace portico::tuning {
namespace {

constexpr unsigned fewest_rounds = 3;

auto checked(const Measure& measure, const Load& load) -> Result<Measurement> {
  Measurement result = measure(load);
  if (result.failed == 0) return result;
  return fail(result.failure->code, "{} of {} requests failed: {}", result.failed,
              result.failed + result.latencies.count(), result.failure->message);
}

/// Connections and replicas are made when first needed.
auto warm_up(const Measure& measure, const DuelRules& rules) -> Result<Measurement> {
  return checked(measure, {.concurrency = rules.concurrency, .duration = rules.turn / 2});
}

auto take_turn(const Measure& measure, const DuelRules& rules) -> Result<Score> {
  for (unsigned callers = rules.concurrency;; callers /= 2) {
    PORTICO_ASSIGN(const Measurement result, checked(measure, {.concurrency = callers, .duration = rules.turn}));
    const Duration p99 = result.latencies.percentile(99);
    const bool is_within_limit = p99 <= rules.max_p99;
    if (is_within_limit || callers == 1) {
      return Score{callers, result.throughput(), result.latencies.percentile(50), p99, is_within_limit};
    }
  }
}

/// Coming nearer to a limit counts, since it may take several settings together to meet it.
auto takes_round(const Score& challenger, const Score& holder) -> bool {
  if (holder.is_within_limit) {
    return challenger.is_within_limit && challenger.throughput >= holder.throughput * DuelRules::margin;
  }
  return challenger.is_within_limit || challenger.p99 * DuelRules::margin <= holder.p99;
}

/// The lower one, of an even number.
template <class T, class Projection = std::identity>
auto median(std::vector<T> values, Projection rank = {}) -> T {
  std::ranges::sort(values, {}, rank);
  return values[(values.size() - 1) / 2];
}

auto median_score(std::vector<Score> scores) -> Score {
  return median(std::move(scores),
                [](const Score& score) { return std::pair{score.is_within_limit, score.throughput}; });
}

}  // namespace

auto run_duel(const Measure& holder, const Measure& challenger, const DuelRules& rules) -> Result<Duel> {
  PORTICO_TRY(warm_up(holder, rules));
  PORTICO_TRY(warm_up(challenger, rules));

  Duel duel;
  std::vector<Score> of_holder;
  std::vector<Score> of_challenger;
  std::vector<double> ratios;
  const auto can_win = [&] { return duel.rounds - duel.rounds_won <= rules.rounds / 5; };
  while (duel.rounds < rules.rounds && (can_win() || duel.rounds < fewest_rounds)) {
    for (const bool is_holders_turn : {duel.rounds % 2 == 0, duel.rounds % 2 != 0}) {
      PORTICO_ASSIGN(const Score score, take_turn(is_holders_turn ? holder : challenger, rules));
      (is_holders_turn ? of_holder : of_challenger).push_back(score);
    }
    ratios.push_back(of_challenger.back().throughput / of_holder.back().throughput);
    ++duel.rounds;
    if (takes_round(of_challenger.back(), of_holder.back())) ++duel.rounds_won;
  }
  duel.holder = median_score(std::move(of_holder));
  duel.challenger = median_score(std::move(of_challenger));
  duel.ratio = median(std::move(ratios));
  duel.is_won = can_win();
  return duel;
}

auto run_alone(const Measure& measure, const DuelRules& rules) -> Result<Score> {
  PORTICO_TRY(warm_up(measure, rules));
  std::vector<Score> scores(fewest_rounds);
  for (Score& score : scores) {
    PORTICO_ASSIGN(score, take_turn(measure, rules));
  }
  return median_score(std::move(scores));
}

}  // namespace portico::tuning
