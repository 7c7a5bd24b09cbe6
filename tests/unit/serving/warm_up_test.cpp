#include "serving/warm_up.h"

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "serving/served_toy.h"
#include "tensor/strings.h"

namespace portico {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

auto data_of(const Tensor& tensor) -> std::string { return std::string{as_text(tensor.data.view)}; }

class WarmingUp : public testing::ServedToy {
 protected:
  void SetUp() override {
    toy.compute = [this](const Tensor& x) {
      seen = x;
      return testing::Toy::multiples(testing::counting({1}));
    };
  }

  auto error_with(WarmUpInput x) -> std::string {
    spec.warm_ups = {{.name = "first", .inputs = {{"x", std::move(x)}}}};
    return load_error();
  }

  auto input_from(WarmUpInput x) -> Tensor {
    EXPECT_EQ(error_with(std::move(x)), "no error");
    return seen;
  }

  Tensor seen;
};

TEST_F(WarmingUp, EachRunsItsCountOfTimesWithNoWorkerAndNoDelay) {
  spec.batching.max_delay = std::chrono::hours{1};
  spec.warm_ups = {{.inputs = {{"x", {.shape = {1, 2}}}}, .count = 2}, {.inputs = {{"x", {.shape = {3, 4}}}}}};
  model();
  EXPECT_THAT(toy.runs, ElementsAre(Shape{1, 2}, Shape{1, 2}, Shape{3, 4}));
  EXPECT_FALSE(workers.run_all());
}

TEST_F(WarmingUp, EveryReplicaThatTheSettingsAskForIsWarmed) {
  cores = 4;
  spec.replicas = 3;
  spec.warm_ups = {{.inputs = {{"x", {.shape = {1, 2}}}}}};
  model();
  EXPECT_THAT(toy.runs, SizeIs(3));
}

TEST_F(WarmingUp, InputsAreZerosRandomOrRepeatedData) {
  EXPECT_THAT(input_from({.shape = {1, 3}}).values<float>(), ElementsAre(0, 0, 0));
  const Tensor random = input_from({.shape = {1, 2}, .random = true});
  EXPECT_NE(random.values<float>()[0], random.values<float>()[1]);
  EXPECT_THAT(input_from({.shape = {2, 2}, .data = data_of(testing::counting({2}))}).values<float>(),
              ElementsAre(0, 1, 0, 1));

  toy.signature.inputs[0].type = DType::bytes;
  EXPECT_THAT(strings_of(input_from({.shape = {1, 2}})), ElementsAre("", ""));
  const std::string row = data_of(make_string_tensor({2}, std::array<std::string_view, 2>{"a", "bc"}));
  EXPECT_THAT(strings_of(input_from({.shape = {2, 2}, .data = row})), ElementsAre("a", "bc", "a", "bc"));
}

TEST_F(WarmingUp, ABadOneFailsTheLoad) {
  limits.max_tensor_bytes = 1024;
  EXPECT_EQ(error_with({.shape = {1, 1}, .data = "abc"}),
            "warm-up 'first' failed: input 'x': its data has 3 bytes, but each FP32 has 4");
  EXPECT_THAT(error_with({.shape = {1, 3}, .data = "12345678"}), HasSubstr("2 elements, which do not evenly fill"));
  EXPECT_THAT(error_with({.shape = {1, 1}, .data = "12345678"}), HasSubstr("2 elements, which do not evenly fill"));
  EXPECT_THAT(error_with({.shape = {1, any_size}}), HasSubstr("negative dimension"));
  EXPECT_THAT(error_with({.shape = {4}}), HasSubstr("of rank 1, expected"));
  EXPECT_THAT(error_with({.type = DType::i8, .shape = {1, 1}}), HasSubstr("data type INT8, expected FP32"));
  EXPECT_THAT(error_with({.shape = {1, 257}}), HasSubstr("over the limit of 1 KiB"));
  EXPECT_THAT(error_with({.shape = {1 << 20, 1 << 30}, .data = "1234"}), HasSubstr("--max-request-size"));
  toy.signature.inputs[0].type = DType::bytes;
  EXPECT_THAT(error_with({.shape = {1, 1}, .data = "plain text"}), HasSubstr("4-byte little-endian length"));
  EXPECT_THAT(error_with({.shape = {1, 1}, .data = "ab"}), HasSubstr("4-byte little-endian length"));
  toy.signature.inputs.push_back({"b"});
  EXPECT_THAT(error_with({.shape = {1, 1}}), HasSubstr("input 'b' is missing"));
  EXPECT_THAT(toy.runs, IsEmpty());
}

TEST_F(WarmingUp, OneThatMayFailIsCompletedAndItsFailureNoted) {
  toy.signature.inputs.push_back({"b", DType::f32, Shape{any_size}});
  toy.compute = [](const Tensor&) -> Result<std::vector<Tensor>> { return invalid("broken"); };
  spec.warm_ups = {{.name = "usual", .inputs = {{"b", {.shape = {3}}}}, .count = 2, .must_succeed = false}};
  EXPECT_THAT(model().spec.notes, ElementsAre("warm-up 'usual' failed: broken"));
  EXPECT_THAT(toy.runs, ElementsAre(Shape{3, 1}));
}

TEST_F(WarmingUp, InputsAreAsClientsSendThem) {
  take_pictures();
  toy.signature.inputs[0].shape = {any_size, 12};
  spec.declared.inputs = {{"x", {}, Shape{any_size, 2, 2, 3}, Shape{any_size, 12}}};
  const std::string file = data_of(make_string_tensor({1}, std::array<std::string_view, 1>{picture()}));
  EXPECT_EQ(error_with({.type = DType::bytes, .shape = {2}, .data = file}), "no error");
  EXPECT_THAT(toy.runs, ElementsAre(Shape{2, 12}));
}

TEST_F(WarmingUp, ByDefaultTheSmallestRequestRunsOnceAndMayFail) {
  toy.signature.inputs[0].set_ranges(std::vector<SizeRange>{{2, 5}, {3, 3}});
  toy.compute = [](const Tensor&) -> Result<std::vector<Tensor>> { return invalid("broken"); };
  EXPECT_THAT(model().spec.notes, IsEmpty());
  EXPECT_THAT(toy.runs, ElementsAre(Shape{2, 3}));
}

TEST_F(WarmingUp, NoSizeButTheRowsIsGuessedAndNothingHugeIsMadeUp) {
  EXPECT_EQ(load_error(), "no error");
  toy.signature.inputs[0].shape = {any_size, std::int64_t{1} << 40};
  spec.batching.mode = BatchingSpec::Mode::declared;
  EXPECT_EQ(load_error(), "no error");
  EXPECT_THAT(toy.runs, IsEmpty());
}

TEST_F(WarmingUp, ATrialIsWarmUpEnough) {
  toy.compute = testing::Toy::multiples;
  toy.signature.inputs[0].shape = {any_size, 1};
  spec.batching.mode = BatchingSpec::Mode::declared;
  model();
  EXPECT_THAT(toy.runs, SizeIs(1 + 8));  // A batch, and each of its rows.
}

}  // namespace
}  // namespace portico
