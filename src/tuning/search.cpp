#include "tuning/search.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include <absl/strings/str_join.h>

#include "base/text.h"
#include "tuning/answers.h"
#include "tuning/proposals.h"
#include "tuning/side_effects.h"

namespace portico::tuning {
namespace {

constexpr double noticeably_slower = 1.2;

/// A request, and its answer with the model's own settings.
struct Probe {
  client::Body request;
  std::vector<NamedTensor> answer;
  /// The answers to its halves, joined. An engine may sum a batch in another order, so either is the model's own.
  std::optional<std::vector<NamedTensor>> answer_in_halves;

  auto compare(std::span<const NamedTensor> actual) const -> Difference {
    Difference whole = compare_answers(answer, actual);
    if (!answer_in_halves) return whole;
    return std::ranges::min(whole, compare_answers(*answer_in_halves, actual), {}, &Difference::error);
  }
};

auto describe_difference(const Difference& difference, double tolerance) -> std::string {
  if (std::isinf(difference.error)) return std::format("output {} is not the same", quote(difference.output));
  return std::format("output {} differs by {:.2g}, and --tolerance is {:g}", quote(difference.output), difference.error,
                     tolerance);
}

class Search {
 public:
  Search(std::unique_ptr<Contender> own, const Enter& enter, const TuneOptions& options)
      : own_{own->loaded()}, best_{std::move(own)}, enter_{enter}, options_{options} {}

  auto run(const Workload& workload,
           const std::function<void(double, const Settings&)>& progress) && -> Result<Tuning> {
    progress(0, {});
    PORTICO_TRY(record_answers(workload));
    PORTICO_ASSIGN(result_.own, run_alone(measure(*best_), options_.rules));

    const std::vector<NamedTensor> inputs = workload.tensors();
    const auto parts = static_cast<double>(topics().size() + 1);
    for (double part = 0; const auto& [aspect, propose] : topics()) {
      const auto proposals =
          options_.aspects.contains(aspect) ? propose({best_->loaded(), inputs, options_}) : std::vector<Settings>{};
      if (!proposals) result_.notes.push_back(proposals.error().message);
      for (double tried = 0; const Settings& changes : proposals.value_or(std::vector<Settings>{})) {
        const Settings settings = merge(best_settings_, changes);
        progress((part + tried++ / static_cast<double>(proposals->size())) / parts, settings);
        challenge(settings);
      }
      ++part;
    }

    progress(1 - 1 / parts, best_settings_);
    result_.meets_limit = result_.own.is_within_limit;
    if (!best_settings_.empty()) PORTICO_TRY(confirm());
    return std::move(result_);
  }

 private:
  auto tolerance_for(const Loaded& model) const -> double {
    return options_.tolerance.value_or(model.spec.precision == Precision::bf16 ? 0.05 : 0.001);
  }

  auto measure(Contender& contender) const -> Measure {
    return [this, &contender](const Load& load) { return contender.measure(probes_.front().request, load); };
  }

  auto record_answers(const Workload& workload) -> Result<void> {
    client::Body timed = workload.request(Encoding::binary);
    auto first = best_->answer(timed);
    if (!first) return Failure{workload.explain(first.error())};
    PORTICO_ASSIGN(const auto second, best_->answer(timed));
    if (const Difference difference = compare_answers(*first, second); difference.error > tolerance_for(own_)) {
      return invalid("the model answers one request in two ways, so no other settings could be checked: {}",
                     describe_difference(difference, tolerance_for(own_)));
    }
    probes_.push_back({std::move(timed), *std::move(first)});
    if (!workload.written) record_variations(workload);
    return {};
  }

  /// With other made-up values, and with twice the rows. Those that the model refuses are left out.
  void record_variations(const Workload& workload) {
    const auto record = [this](client::Body request) {
      auto answer = best_->answer(request);
      if (!answer) return false;
      probes_.push_back({std::move(request), *std::move(answer)});
      return true;
    };
    Workload last = workload;
    for (const Workload& redraw : workload.redraws()) {
      if (record(redraw.request(Encoding::binary))) last = redraw;
    }
    auto in_halves = join_answers(probes_.front().answer, probes_.back().answer);
    if (record(workload.followed_by(last))) probes_.back().answer_in_halves = std::move(in_halves);
  }

  /// Sets the attempt's error. A probe that is refused, other than the timed one, adds to `narrowed`.
  auto check_answers(Contender& contender, Attempt& attempt, std::vector<std::string>& narrowed) const -> Result<void> {
    Difference largest;
    for (const Probe& probe : probes_) {
      const auto answer = contender.answer(probe.request);
      if (answer) {
        largest = std::ranges::max(largest, probe.compare(*answer), {}, &Difference::error);
      } else if (&probe == &probes_.front()) {
        return Failure{answer.error()};
      } else if (narrowed.empty()) {
        narrowed.push_back("it refuses a request that the model now answers: " + answer.error().message);
      }
    }
    attempt.error = largest.error;
    const double tolerance = tolerance_for(contender.loaded());
    if (largest.error <= tolerance) return {};
    attempt.verdict = Verdict::differs;
    return invalid("{}", describe_difference(largest, tolerance));
  }

  /// Leaves the verdict as it is on a failure.
  auto judge(Contender& holder, Contender& challenger, Attempt& attempt) const -> Result<void> {
    std::vector<std::string> narrowed = narrowings(own_, challenger.loaded());
    PORTICO_TRY(check_answers(challenger, attempt, narrowed));
    PORTICO_ASSIGN(attempt.duel, run_duel(measure(holder), measure(challenger), options_.rules));
    attempt.reason = absl::StrJoin(narrowed, "; ");
    attempt.verdict = narrowed.empty() || options_.allows_narrowing ? Verdict::better : Verdict::narrows;
    if (!attempt.duel->is_won) attempt.verdict = Verdict::no_better;
    return {};
  }

  void challenge(const Settings& settings) {
    Attempt& attempt = result_.attempts.emplace_back(Attempt{.settings = settings});
    auto challenger = enter_(settings);
    const auto judged = challenger.and_then([&](const auto& entered) { return judge(*best_, *entered, attempt); });
    if (!judged) attempt.reason = judged.error().message;
    if (attempt.verdict != Verdict::better) return;
    best_ = *std::move(challenger);
    best_settings_ = settings;
  }

  auto confirm() -> Result<void> {
    PORTICO_ASSIGN(const auto own, enter_({}));
    Attempt& last = result_.final_round.emplace(Attempt{.settings = best_settings_});
    if (const auto judged = judge(*own, *best_, last); !judged) last.reason = judged.error().message;
    if (last.verdict != Verdict::better || !last.duel->challenger.is_within_limit) return {};

    result_.meets_limit = true;
    result_.winner = best_settings_;
    if (!last.reason.empty()) result_.cautions.push_back(last.reason);
    result_.cautions.append_range(cautions(own_, best_->loaded()));
    if (last.duel->challenger.concurrency == 1 && last.duel->holder.concurrency == 1) return {};
    const DuelRules alone{.concurrency = 1, .turn = options_.rules.turn / 2, .rounds = 3};
    const auto lone = run_duel(measure(*own), measure(*best_), alone);
    if (!lone) {
      result_.notes.push_back("a lone caller was not measured, since " + lone.error().message);
      return {};
    }
    result_.lone_caller = *lone;
    if (lone->challenger.p50 > lone->holder.p50 * noticeably_slower) {
      result_.cautions.emplace_back("a lone request takes longer; --concurrency 1 tunes for that");
    }
    return {};
  }

  Loaded own_;
  std::unique_ptr<Contender> best_;
  Settings best_settings_;
  const Enter& enter_;
  const TuneOptions& options_;
  std::vector<Probe> probes_;  // The first is the one that is timed.
  Tuning result_;
};

}  // namespace

auto tune(std::unique_ptr<Contender> own, const Enter& enter, const Workload& workload, const TuneOptions& options,
          const std::function<void(double, const Settings&)>& progress) -> Result<Tuning> {
  if (const ModelSpec& spec = own->loaded().spec; !spec.pipelines.empty()) {
    return fail(Errc::unsupported, "{} is a pipeline, which has no speed settings of its own; tune each of its models",
                quote(spec.name));
  }
  return Search{std::move(own), enter, options}.run(workload, progress);
}

}  // namespace portico::tuning
