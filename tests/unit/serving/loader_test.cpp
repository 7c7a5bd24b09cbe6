#include "serving/loader.h"

#include <algorithm>
#include <string>
#include <vector>

#include "serving/single_response.h"
#include "serving/toy_network.h"
#include "support/manual_executor.h"
#include "support/results.h"

namespace portico {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Mode = BatchingSpec::Mode;

class Loading : public ::testing::Test {
 protected:
  auto load(Mode mode = Mode::off) -> ModelHandle {
    return testing::must(load_model({.name = "toy", .batching = {.mode = mode}}, engine, {{workers, alarms}, budget}));
  }

  auto refusal_of(Request request) -> std::string {
    std::string message = "queued";
    load()->submit(std::move(request),
                   single_response([&](const auto& answer) { message = testing::message_of(answer); }));
    const std::string before_running = message;
    workers.run_all();
    return before_running;
  }

  ByteBudget budget{1000};
  AlarmClock alarms;
  testing::Toy toy;
  testing::ToyEngine engine{toy};
  testing::ManualExecutor workers;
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

TEST_F(Loading, RunsNoTrialOnLargeInputs) {
  toy.signature.inputs[0].shape = {any_size, 150'000};
  toy.facts.predictable_cost = true;
  EXPECT_FALSE(load(Mode::automatic)->batching.on);
  EXPECT_THAT(toy.runs, IsEmpty());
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
