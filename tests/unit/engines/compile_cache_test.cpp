#include <cmath>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>

#include "base/log.h"
#include "engines/loaded_model.h"
#include "engines/scratch_folder.h"

namespace portico::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

constexpr std::string_view hit = "from the cache";

auto rows(std::int64_t count) -> Tensor {
  std::vector<float> values(count * 16);
  for (float angle = 0; float& value : values) value = std::sin(++angle);
  return floats({count, 16}, values);
}

/// Every output's values, for a row of each input.
auto answers_of(const LoadedModel& model) -> std::vector<std::vector<float>> {
  std::vector<std::vector<float>> answers;
  for (const Tensor& output : must(model.run(std::vector(model.inputs().size(), rows(1))))) {
    answers.push_back(values_of(output));
  }
  return answers;
}

struct CompileCache : EngineTest {
  CompileCache() : EngineTest{"openvino"} {
    log::set_writer([](log::Level, std::string_view line) { logged += line; });
  }
  ~CompileCache() override { log::set_writer(nullptr); }

  auto load_cached(std::string_view name, const LoadOptions& options = {}) const -> LoadedModel {
    logged.clear();
    return {*caching, generated(name), options};
  }

  /// Whatever the cache holds already, the model gets an entry of its own, and no answer changes by a bit.
  void expect_own_entry(std::string_view name, const LoadOptions& options = {}) const {
    const std::size_t before = folder.files().size();
    const auto expected = answers_of(load(name, options));
    EXPECT_EQ(answers_of(load_cached(name, options)), expected);
    EXPECT_THAT(logged, Not(HasSubstr("cache")));
    EXPECT_EQ(answers_of(load_cached(name, options)), expected);
    EXPECT_THAT(logged, HasSubstr(hit));
    EXPECT_THAT(folder.files(), SizeIs(before + 1));
  }

  static inline std::string logged;
  ScratchFolder folder;
  std::unique_ptr<Engine> caching = make_openvino_engine(folder.path);
};

TEST_F(CompileCache, TellsApartGraphsThatDifferInOneThing) {
  for (const char* name : {"chain", "chain_of_one_row", "chain_with_another_slope", "chain_with_another_weight"}) {
    SCOPED_TRACE(name);
    expect_own_entry(name);
  }
}

TEST_F(CompileCache, TellsApartEditsAndSettings) {
  const auto with_mean = [](float mean) {
    LoadOptions options;
    options.edits.ports["x"].mean = {mean};
    return options;
  };
  const std::vector<LoadOptions> choices{{},
                                         with_mean(1),
                                         with_mean(2),
                                         {.precision = Precision::bf16},
                                         {.threads = 2},
                                         {.properties = {{"EXECUTION_MODE_HINT", "PERFORMANCE"}}}};
  for (const LoadOptions& options : choices) {
    SCOPED_TRACE(&options - choices.data());
    expect_own_entry("chain", options);
  }
}

TEST_F(CompileCache, KeepsOutputsThatRepeatAnInputAWeightOrEachOther) { expect_own_entry("chain_with_echoes"); }

TEST_F(CompileCache, RebuildsADamagedEntry) {
  const auto expected = answers_of(load_cached("chain"));
  const auto entry = folder.files().at(0);
  std::fstream{entry}.seekp(2000) << "garbage";
  EXPECT_EQ(answers_of(load_cached("chain")), expected);
  EXPECT_THAT(logged, HasSubstr("is damaged"));
  EXPECT_EQ(answers_of(load_cached("chain")), expected);
  EXPECT_THAT(logged, HasSubstr(hit));
}

TEST_F(CompileCache, ACachedModelCarriesOnAfterAFailedRunAndWithoutItsEntry) {
  const auto expected = answers_of(load_cached("chain_of_sums"));
  LoadedModel model = load_cached("chain_of_sums");
  ASSERT_THAT(logged, HasSubstr(hit));
  std::filesystem::resize_file(folder.files().at(0), 0);

  EXPECT_EQ(answers_of(model), expected);
  EXPECT_FALSE(model.run({rows(2), rows(3)}));
  EXPECT_EQ(answers_of(model), expected);
  model.replica = must(model.network->make_replica());
  EXPECT_EQ(answers_of(model), expected);
}

TEST_F(CompileCache, KeepsNothingForTheShapesOfRequests) {
  const LoadedModel model = load_cached("chain_of_one_row", {.edits = {.auto_batch_size = true}});
  for (std::int64_t count = 1; count <= 3; ++count) {
    for (int run = 0; run < 100; ++run) ASSERT_EQ(model.first_output({rows(count)}).shape, (Shape{count, 16}));
  }
  EXPECT_THAT(folder.files(), SizeIs(1));
}

TEST_F(CompileCache, PassesOverSmallGraphsBranchesAndUnknownProperties) {
  load_cached("tiny");
  load_cached("chain_with_a_branch");
  load_cached("chain", {.properties = {{"CACHE_MODE", "OPTIMIZE_SIZE"}}});
  EXPECT_THAT(folder.files(), IsEmpty());
}

}  // namespace
}  // namespace portico::testing
