#include "serving/loader.h"

#include <algorithm>
#include <chrono>
#include <format>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "serving/served_toy.h"
#include "serving/trial.h"

namespace portico {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Mode = BatchingSpec::Mode;

class Loading : public testing::ServedToy {
 protected:
  auto load(Mode mode) -> ModelHandle {
    spec.batching.mode = mode;
    return testing::must(try_load());
  }

  auto refusal_of(Request request) -> std::string {
    const std::string before_running = submit(std::move(request));
    workers.run_all();
    return before_running.empty() ? "queued" : before_running;
  }
};

TEST_F(Loading, NeverBatchesOnATrialAlone) {
  toy.facts.independent_rows = invalid("Reshape moves axis 0");
  EXPECT_FALSE(load(Mode::automatic)->batching.on);
  EXPECT_EQ(load(Mode::automatic)->batching.reason, "Reshape moves axis 0");
  EXPECT_TRUE(load(Mode::declared)->batching.on);
}

TEST_F(Loading, ATrialVetoesRowsThatAffectEachOther) {
  toy.compute = [](const Tensor& x) {
    const std::vector<float> highest(x.count(), std::ranges::max(x.values<float>()));
    return testing::Toy::multiples(make_tensor<float>(DType::f32, x.shape, highest));
  };
  EXPECT_EQ(load(Mode::declared)->batching.reason, "rows affected each other in a trial batch");
}

TEST(Agreement, OnlyNanMatchesNanAndAnInfinityExcusesNothing) {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const auto pair = [](float first, float second) {
    return make_tensor<float>(DType::f32, {2}, std::vector{first, second});
  };
  EXPECT_TRUE(agree(pair(nan, infinity), pair(nan, infinity)));
  EXPECT_TRUE(agree(pair(1, infinity), pair(1.0001F, infinity)));
  EXPECT_FALSE(agree(pair(1, nan), pair(1, 2)));
  EXPECT_FALSE(agree(pair(1, 2), pair(1, nan)));
  EXPECT_FALSE(agree(pair(1, infinity), pair(2, infinity)));
  EXPECT_FALSE(agree(pair(1, infinity), pair(1, -infinity)));
}

TEST_F(Loading, RunsNoTrialOnLargeInputs) {
  toy.signature.inputs[0].shape = {any_size, 400'000};
  toy.facts.predictable_cost = true;
  EXPECT_FALSE(load(Mode::automatic)->batching.on);
  EXPECT_THAT(toy.runs, ElementsAre(Shape{1, 400'000}));  // Its warm-up.
}

TEST_F(Loading, TrialsAndBatchesStayWithinTheModelsBounds) {
  toy.signature.inputs[0].set_ranges(std::vector<SizeRange>{{1, 3}, {5, 6}});
  toy.facts.predictable_cost = true;
  handle = load(Mode::declared);
  for (int request = 0; request < 4; ++request) submit({.inputs = {{"x", testing::counting({1, 6})}}});
  workers.run_all();
  EXPECT_THAT(toy.runs, Contains(Shape{3, 5}));
  EXPECT_THAT(toy.runs, Contains(Shape{3, 6}));
  for (const Shape& run : toy.runs) EXPECT_TRUE(toy.signature.inputs[0].accepts(run)) << describe(run);
}

TEST_F(Loading, NothingIsMadeUpForAModelThatCompilesEachShape) {
  toy.signature.inputs[0].shape = {any_size, 1};
  toy.facts.predictable_cost = true;
  spec.edits.ports["x"].auto_shape = true;
  EXPECT_FALSE(load(Mode::automatic)->batching.on);
  spec.edits = {.auto_batch_size = true};
  EXPECT_TRUE(load(Mode::declared)->batching.on);
  EXPECT_THAT(toy.runs, IsEmpty());
}

TEST_F(Loading, ReplicasAndTheirThreadsShareTheCores) {
  cores = 8;
  const auto share = [&](std::optional<unsigned> replicas, std::optional<unsigned> threads) {
    spec.replicas = replicas;
    spec.threads = threads;
    const bool has_note = !load(Mode::off)->spec.notes.empty();
    return std::format("{} x {}{}", toy.loaded_with.concurrency, toy.loaded_with.threads, has_note ? ", noted" : "");
  };
  EXPECT_EQ(share({}, {}), "8 x 1");
  EXPECT_EQ(share(3, {}), "3 x 2");
  EXPECT_EQ(share({}, 3), "2 x 3");
  EXPECT_EQ(share(2, 2), "2 x 2");
  EXPECT_EQ(share(20, {}), "8 x 1, noted");
  EXPECT_EQ(share({}, 20), "1 x 8, noted");
  EXPECT_EQ(share(4, 4), "4 x 2, noted");
}

TEST_F(Loading, NoMoreWorkersAreCalledThanThereAreReplicas) {
  cores = 8;
  spec.replicas = 1;
  int others_ran = 0;
  toy.compute = [&](const Tensor& x) {
    others_ran += static_cast<int>(workers.run_all());
    return testing::Toy::multiples(x);
  };
  for (int request = 0; request < 3; ++request) submit({.inputs = {{"x", testing::counting({1, 1})}}});
  workers.run_all();
  EXPECT_EQ(toy.runs.size(), 3);
  EXPECT_EQ(others_ran, 0);
}

TEST_F(Loading, WithADelayEvenQuickRequestsWaitForTheirBatch) {
  toy.facts.predictable_cost = true;
  spec.batching = {.mode = Mode::declared, .max_delay = std::chrono::hours{1}, .preferred_rows = {2}};
  const Request request{.inputs = {{"x", testing::counting({1, 1})}}, .caller_loop = &loop};
  const std::string& first = submit(request);
  EXPECT_FALSE(loop.run_all());
  EXPECT_FALSE(workers.run_all());
  ask(request);
  EXPECT_EQ(first, "twice[1, 1]thrice[1, 1]");
  EXPECT_EQ(toy.runs.back(), (Shape{2, 1}));
}

TEST_F(Loading, WrongRequestsAreRefusedBeforeTheyAreQueued) {
  toy.signature.inputs = {{"x", DType::f32, Shape{any_size, 0}}, {"bias", DType::f32, Shape{0}, true}};
  const Tensor x{DType::f32, {1, 0}};
  const Tensor bias{DType::f32, {0}};
  EXPECT_EQ(refusal_of({.inputs = {{"x", x}}}), "queued");
  EXPECT_EQ(refusal_of({.inputs = {{"bias", bias}, {"x", x}}}), "queued");
  EXPECT_EQ(refusal_of({.inputs = {{"bias", bias}}}), "input 'x' is missing, expected FP32 [-1, 0]");
  EXPECT_EQ(refusal_of({.inputs = {{"y", x}}}), "there is no input 'y'; the inputs are 'x', 'bias'");
  EXPECT_EQ(refusal_of({.inputs = {{"x", x}, {"x", x}}}), "input 'x' is named twice");
  EXPECT_EQ(refusal_of({.inputs = {{"x", {DType::i32, {1, 0}}}}}), "input 'x' has data type INT32, expected FP32");
  EXPECT_EQ(refusal_of({.inputs = {{"x", bias}}}), "input 'x' has shape [0] of rank 1, expected [-1, 0] of rank 2");
  EXPECT_EQ(refusal_of({.inputs = {{"x", {DType::f32, {0, 2}}}}}), "input 'x' has shape [0, 2], expected [-1, 0]");
  EXPECT_THAT(refusal_of({.inputs = {{"x", x}}, .outputs = {{"half"}}}), HasSubstr("no output 'half'"));
  EXPECT_THAT(refusal_of({.signature = "other", .inputs = {{"x", x}}}), HasSubstr("no signature 'other'"));
}

}  // namespace
}  // namespace portico
