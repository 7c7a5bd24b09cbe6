#include <fstream>
#include <map>
#include <random>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "engines/loaded_model.h"

namespace portico::testing {
namespace {

using ::testing::HasSubstr;

/// One group of tests/models/graphs.py: each model's name, and what stands in the way of batching it.
auto cases_in(std::string_view group) -> std::map<std::string, std::string> {
  std::map<std::string, std::string> cases;
  std::ifstream file{MODEL_FOLDER "/cases.tsv"};
  for (std::string name, culprit; std::getline(file, name, '\t') && std::getline(file, culprit);) {
    if (name.starts_with(group)) cases[name] = culprit;
  }
  EXPECT_FALSE(cases.empty());
  return cases;
}

constexpr std::int64_t batch_rows = 3;

auto random_batch(const TensorSpec& spec, std::mt19937& random) -> Tensor {
  Shape shape = *spec.shape;
  std::ranges::replace(shape, any_size, batch_rows);
  std::vector<float> values(element_count(shape));
  std::ranges::generate(values, [&] { return std::uniform_real_distribution<float>{0, 5}(random); });
  return spec.type == DType::f32 ? floats(shape, values) : integers(shape, {values.begin(), values.end()});
}

auto row_of(Tensor batch, std::size_t row) -> Tensor {
  const std::size_t size = batch.data.view.size() / batch_rows;
  batch.shape[0] = 1;
  batch.data.view = batch.data.view.subspan(row * size, size);
  return batch;
}

void expect_close(const Tensor& actual, const Tensor& expected) {
  EXPECT_EQ(actual.shape, expected.shape);
  if (expected.type == DType::f32) {
    EXPECT_THAT(values_of(actual), ::testing::Pointwise(::testing::FloatNear(1e-4), values_of(expected)));
  } else {
    EXPECT_EQ(as_text(actual.data.view), as_text(expected.data.view));
  }
}

/// The proof holds, and running the model bears it out.
void expect_independent_rows(const LoadedModel& model) {
  EXPECT_EQ(message_of(model.network->facts().independent_rows), "no error");

  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed)
  std::vector<Tensor> batch;
  for (const TensorSpec& input : model.network->signature().inputs) batch.push_back(random_batch(input, random));
  const auto together = must(model.run(batch));
  for (std::size_t row = 0; row < batch_rows; ++row) {
    auto inputs = batch;
    for (Tensor& input : inputs) input = row_of(input, row);
    const auto alone = must(model.run(inputs));
    for (std::size_t output = 0; output < alone.size(); ++output)
      expect_close(row_of(together[output], row), alone[output]);
  }
}

struct Facts : EveryEngineTest {};
INSTANTIATE_TEST_SUITE_P(, Facts, engine_names(), name_of_engine);

TEST_P(Facts, ProvesThatCommonGraphsKeepRowsApart) {
  for (const auto& [name, culprit] : cases_in("keeps_rows")) {
    SCOPED_TRACE(name);
    expect_independent_rows(load(name));
  }
}

TEST_P(Facts, ProvesNothingOfGraphsThatMayMixRows) {
  for (const auto& [name, culprit] : cases_in("mixes_rows")) {
    const auto network = engine->load(generated(name), {});
    if (engine->name() == "onnxruntime") {
      ASSERT_TRUE(network) << name << ": " << message_of(network);
      EXPECT_THAT(message_of((*network)->facts().independent_rows), HasSubstr(culprit)) << name;
    } else if (network && !name.ends_with("old_softmax_of_later_axes")) {
      // OpenVINO has its own names for operators, lacks some, and runs set 11's Softmax along one axis only.
      EXPECT_FALSE((*network)->facts().independent_rows) << name;
    }
  }
}

TEST_P(Facts, KnowsWhenShapesAloneSetTheCost) {
  for (const auto& [name, culprit] : cases_in("predictable"))
    EXPECT_TRUE(load(name).network->facts().predictable_cost) << name;
  for (const auto& [name, culprit] : cases_in("unpredictable"))
    EXPECT_FALSE(load(name).network->facts().predictable_cost) << name;
}

TEST_P(Facts, KnowsWhenAGraphDrawsRandomNumbers) {
  for (const auto& [name, culprit] : cases_in("mixes_rows")) {
    if (culprit.starts_with("Random")) {
      EXPECT_TRUE(load(name).network->facts().draws_random) << name;
    }
  }
  for (const auto& [name, culprit] : cases_in("predictable"))
    EXPECT_FALSE(load(name).network->facts().draws_random) << name;
}

TEST(ClassicalFacts, ProvesThatScikitLearnsExportsKeepRowsApart) {
  const auto engine = make_onnxruntime_engine();
  for (const auto& [name, culprit] : cases_in("classical")) {
    SCOPED_TRACE(name);
    const LoadedModel model{*engine, generated(name)};
    expect_independent_rows(model);
    EXPECT_TRUE(model.network->facts().predictable_cost);
  }
}

}  // namespace
}  // namespace portico::testing
