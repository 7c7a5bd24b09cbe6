#include "tuning/search.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "repository/settings_file.h"
#include "support/results.h"
#include "tuning/settings_edit.h"
#include "tuning/side_effects.h"

namespace portico::tuning {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::message_of;
using testing::must;

/// What a closed loop would see of a server with this throughput.
auto at_rate(double rate, const Load& load) -> Measurement {
  const auto interval = std::chrono::round<Duration>(std::chrono::duration<double>{1 / rate});
  Measurement result{.load = load, .elapsed = interval};
  result.latencies.add(interval * load.concurrency);
  return result;
}

/// The first is the warm-up's.
auto in_turn(std::vector<double> rates) -> Measure {
  return [rates = std::move(rates), turn = 0UZ](const Load& load) mutable { return at_rate(rates.at(turn++), load); };
}

auto steady(double rate) -> Measure { return std::bind_front(at_rate, rate); }

TEST(Duel, WhoGoesFirstAlternates) {
  std::string order;
  const auto side = [&order](char name, double rate) {
    return [=, &order](const Load& load) {
      order += name;
      return at_rate(rate, load);
    };
  };
  const Duel duel = must(run_duel(side('h', 100), side('c', 200), {}));
  EXPECT_EQ(order, "hchcchhcchhc");
  EXPECT_TRUE(duel.is_won);
  EXPECT_DOUBLE_EQ(duel.ratio, 2);
}

TEST(Duel, TheHolderStaysUnlessClearlyBeaten) {
  const Duel near = must(run_duel(steady(100), steady(104), {}));
  EXPECT_FALSE(near.is_won);
  EXPECT_EQ(near.rounds, 3);
  EXPECT_FALSE(must(run_duel(steady(100), in_turn({900, 900, 900, 900, 99, 99}), {})).is_won);
  EXPECT_TRUE(must(run_duel(steady(100), in_turn({1, 110, 1, 110, 110, 110}), {})).is_won);
}

TEST(Duel, AMachineThatKeepsSpeedingUpPicksNoWinner) {
  double rate = 100;
  const Measure either = [&rate](const Load& load) { return at_rate(rate *= 1.2, load); };
  EXPECT_FALSE(must(run_duel(either, either, {})).is_won);
}

TEST(Duel, UnderALimitOnlyThroughputWithinItCounts) {
  const Measure batched = [](const Load& load) { return at_rate(load.concurrency * 20.0, load); };  // Always 50 ms.
  EXPECT_TRUE(must(run_duel(steady(100), batched, {})).is_won);
  const Duel duel = must(run_duel(steady(100), batched, {.max_p99 = 45ms}));
  EXPECT_FALSE(duel.is_won);
  EXPECT_EQ(duel.holder.concurrency, 4);
  EXPECT_EQ(duel.holder.p99, 40ms);
  EXPECT_FALSE(duel.challenger.is_within_limit);
}

/// A model whose loading, speed and answers each test describes in terms of its settings.
class Search : public ::testing::Test {
 protected:
  class Fake final : public Contender {
   public:
    Fake(Search& test, Loaded loaded) : test_{test}, loaded_{std::move(loaded)} {
      test_.most_loaded = std::max(test_.most_loaded, ++test_.now_loaded);
    }
    ~Fake() override { --test_.now_loaded; }

    auto loaded() const -> const Loaded& override { return loaded_; }

    auto answer(const client::Body& request) -> Result<std::vector<NamedTensor>> override {
      PORTICO_ASSIGN(const float y, test_.value(loaded_.spec, request.json()));
      return std::vector<NamedTensor>{{"y", make_tensor<float>(DType::f32, {1}, {&y, 1})}};
    }

    auto measure(const client::Body& /*request*/, const Load& load) -> Measurement override {
      const double rate = test_.speed(loaded_.spec);
      return rate > 0 ? at_rate(rate, load) : Measurement{.failed = 1, .failure = Error{Errc::internal, "it broke"}};
    }

   private:
    Search& test_;
    Loaded loaded_;
  };

  auto enter(const Settings& settings) -> Result<std::unique_ptr<Contender>> {
    entered.push_back(describe_settings(settings));
    Loaded loaded{.spec = own, .signature = {.inputs = {{.name = "x", .shape = Shape{-1, -1}}}}};
    PORTICO_TRY(apply_settings_text(must(with_settings("", settings)), loaded.spec));
    if (!loads(loaded.spec)) return invalid("it does not load");
    const auto mode = loaded.spec.batching.mode;
    loaded.batching = {mode == BatchingSpec::Mode::declared || (keeps_rows && mode != BatchingSpec::Mode::off),
                       "Softmax"};
    for (const auto& [name, port] : loaded.spec.edits.ports) loaded.signature.inputs.at(0).set_ranges(*port.shape);
    return std::make_unique<Fake>(*this, std::move(loaded));
  }

  auto run() -> Result<Tuning> {
    const Workload workload{.given = {{"x", make_tensor<float>(DType::f32, {1, 2}, std::vector<float>{1, 2})}}};
    return tune(must(enter({})), std::bind_front(&Search::enter, this), workload, options, [](double, const auto&) {});
  }

  auto winner() -> std::string { return describe_settings(must(run()).winner); }

  static auto twice_on_openvino(const ModelSpec& spec) -> double { return spec.engine == "openvino" ? 200 : 100; }

  ModelSpec own{.engine = "onnxruntime"};
  TuneOptions options{.cores = 4};
  bool keeps_rows = true;
  std::function<bool(const ModelSpec&)> loads = [](const auto&) { return true; };
  std::function<double(const ModelSpec&)> speed = [](const auto&) { return 100; };
  std::function<Result<float>(const ModelSpec&, std::string_view)> value = [](const auto&, auto) { return 1; };

  std::vector<std::string> entered;
  int now_loaded = 0;
  int most_loaded = 0;
};

TEST_F(Search, TriesEachAspectAndKeepsSettingsThatNothingBeats) {
  EXPECT_EQ(winner(), "");
  EXPECT_THAT(entered, ElementsAre("", "engine: openvino", "engine: openvino, inputs.x.shape: [-1, 2]",
                                   "engine: openvino, inputs.x.shape: [1, 2]", "threads: 1, replicas: 4",
                                   "threads: 2, replicas: 2", "threads: 4, replicas: 1", "batching.max_batch_size: 4",
                                   "batching.max_batch_size: 8", "batching: off"));
}

TEST_F(Search, GainsAddUpWithTwoCopiesLoaded) {
  speed = [](const ModelSpec& spec) {
    return twice_on_openvino(spec) * (spec.threads == 2 ? 2 : 1) * (spec.batching.max_rows == 8 ? 2 : 1);
  };
  const Tuning result = must(run());
  EXPECT_EQ(describe_settings(result.winner), "engine: openvino, threads: 2, replicas: 2, batching.max_batch_size: 8");
  EXPECT_DOUBLE_EQ(result.final_round.value().duel.value().ratio, 8);
  EXPECT_THAT(result.cautions, ElementsAre(HasSubstr("OpenVINO checks less"), HasSubstr("declares rows independent")));
  EXPECT_EQ(result.lone_caller.value().challenger.concurrency, 1);
  EXPECT_EQ(most_loaded, 2);
}

TEST_F(Search, NoSettingsIsAContenderToo) {
  own.threads = 4;
  speed = [](const ModelSpec& spec) { return spec.threads || spec.replicas ? 100 : 200; };
  EXPECT_EQ(winner(), "threads: auto, replicas: auto");
}

TEST_F(Search, ALuckyContenderMustWinAgain) {
  options.aspects = {Aspect::engine};
  speed = [this](const ModelSpec& spec) { return entered.size() == 2 ? twice_on_openvino(spec) : 100; };
  const Tuning result = must(run());
  EXPECT_EQ(result.attempts.at(0).verdict, Verdict::better);
  EXPECT_THAT(result.winner, IsEmpty());
}

TEST_F(Search, OtherAnswersRuleOutAFasterContender) {
  speed = twice_on_openvino;
  value = [](const ModelSpec& spec, std::string_view request) {
    return spec.engine == "openvino" && request.contains("[2,2]") ? 1.01F : 1.0F;
  };
  const Tuning result = must(run());
  EXPECT_THAT(result.winner, IsEmpty());
  EXPECT_EQ(result.attempts.at(0).verdict, Verdict::differs);
  EXPECT_EQ(result.attempts.at(0).reason, "output 'y' differs by 0.01, and --tolerance is 0.001");
  options.tolerance = 0.02;
  EXPECT_EQ(winner(), "engine: openvino");
}

TEST_F(Search, AContenderThatFailsDoesNotStopTheRest) {
  loads = [](const ModelSpec& spec) { return spec.engine != "openvino"; };
  speed = [](const ModelSpec& spec) { return std::array{100, 0, 200, 0, 0}.at(spec.threads.value_or(0)); };
  const Tuning result = must(run());
  EXPECT_EQ(result.attempts.at(0).reason, "it does not load");
  EXPECT_EQ(result.attempts.at(3).verdict, Verdict::fails);
  EXPECT_EQ(result.attempts.at(3).reason, "1 of 1 requests failed: it broke");
  EXPECT_EQ(describe_settings(result.winner), "threads: 2, replicas: 2");
}

TEST_F(Search, FixedShapesWinOnlyIfAllowedAndThenItSaysSo) {
  speed = [](const ModelSpec& spec) { return spec.edits.ports.empty() ? 100 : 200; };
  const Tuning careful = must(run());
  EXPECT_THAT(careful.winner, IsEmpty());
  EXPECT_EQ(careful.attempts.at(1).verdict, Verdict::narrows);
  options.allows_narrowing = true;
  const Tuning allowed = must(run());
  EXPECT_EQ(describe_settings(allowed.winner), "engine: openvino, inputs.x.shape: [-1, 2]");
  EXPECT_THAT(allowed.cautions, Contains("input 'x' takes only FP32 [-1, 2], not FP32 [-1, -1]"));
}

TEST_F(Search, RefusingMoreRowsNarrowsWhateverTheSignatureSays) {
  speed = twice_on_openvino;
  value = [](const ModelSpec& spec, std::string_view request) -> Result<float> {
    if (spec.engine == "openvino" && request.contains("[2,2]")) return invalid("one row only");
    return 1;
  };
  EXPECT_EQ(must(run()).attempts.at(0).verdict, Verdict::narrows);
}

TEST_F(Search, LowerPrecisionIsTriedOnlyWhenAsked) {
  speed = [](const ModelSpec& spec) { return spec.precision == Precision::bf16 ? 200 : 100; };
  value = [](const ModelSpec& spec, auto) { return spec.precision == Precision::bf16 ? 1.03125F : 1.0F; };
  EXPECT_EQ(winner(), "");
  options.aspects.insert(Aspect::precision);
  const Tuning result = must(run());
  EXPECT_EQ(describe_settings(result.winner), "engine: openvino, precision: bf16");
  EXPECT_EQ(result.final_round.value().error, 0.03125);
}

TEST_F(Search, BatchingIsNeverTurnedOn) {
  options.aspects = {Aspect::batching};
  keeps_rows = false;
  EXPECT_THAT(must(run()).notes, ElementsAre("batch sizes were not tried. Batching is off: Softmax"));
  keeps_rows = true;
  own.batching.mode = BatchingSpec::Mode::off;
  EXPECT_THAT(must(run()).attempts, IsEmpty());
  own = {.file = {.format = Format::python_model}, .engine = "python"};
  EXPECT_THAT(must(run()).attempts, IsEmpty());
}

TEST_F(Search, ABatchSizeIsTriedWithTheDelayThatItWouldHave) {
  options.aspects = {Aspect::batching};
  own.batching = {.mode = BatchingSpec::Mode::declared, .max_rows = 8, .max_delay = 2ms};
  must(run());
  EXPECT_THAT(entered, ElementsAre("", "batching.max_batch_size: 8, batching.max_delay: 0ms",
                                   "batching.max_batch_size: 4, batching.max_delay: 2ms",
                                   "batching.max_batch_size: 16, batching.max_delay: 2ms", "batching: off"));
}

TEST_F(Search, ALimitMayTakeSeveralSettingsToMeetOrBeOutOfReach) {
  speed = [](const ModelSpec& spec) { return twice_on_openvino(spec) * (spec.threads == 4 ? 2 : 1); };
  options.rules.max_p99 = 3ms;
  EXPECT_EQ(winner(), "engine: openvino, threads: 4, replicas: 1");
  options.rules.max_p99 = 2ms;
  const Tuning result = must(run());
  EXPECT_FALSE(result.meets_limit);
  EXPECT_THAT(result.winner, IsEmpty());
}

TEST_F(Search, AModelWithRandomAnswersCannotBeChecked) {
  value = [count = 0.0F](const auto&, auto) mutable { return ++count; };
  EXPECT_THAT(message_of(run()), HasSubstr("answers one request in two ways"));
}

TEST(SideEffects, WhatClientsWouldNoticeIsListed) {
  const Loaded before{.signature = {.inputs = {{.name = "a", .optional = true}, {.name = "b"}},
                                    .outputs = {{.name = "y"}, {.name = "z"}}},
                      .signature_names = {"", "other"}};
  const Loaded after{
      .spec = {.engine = "openvino"},
      .signature = {.inputs = {{.name = "a", .type = DType::i64}}, .outputs = {{.name = "z"}, {.name = "y"}}},
      .signature_names = {""}};
  EXPECT_THAT(narrowings(before, before), IsEmpty());
  EXPECT_THAT(narrowings(before, after),
              ElementsAre(HasSubstr("'a' takes only INT64"), "input 'b' is gone", "input 'a' must be sent",
                          "the outputs are 'z', 'y', not 'y', 'z'", "signature 'other' is gone"));
  EXPECT_THAT(cautions(before, after), Contains(HasSubstr("beyond the range of INT32")));
}

}  // namespace
}  // namespace portico::tuning
