#include "serving/spreading.h"

#include <latch>

#include "serving/served_toy.h"

namespace portico {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Spreading : public testing::ServedToy {
 protected:
  Spreading() {
    cores = pool.size();
    idle_cores = &idle;
    toy.facts.weight_bytes = memory.capacity();
  }

  ~Spreading() override { handle.reset(); }

  auto threads_of_a_run() -> unsigned {
    EXPECT_EQ(ask({1, 2}), "twice[1, 2]thrice[1, 2]");
    return toy.threads_of_runs.back();
  }

  std::latch release{1};
  WorkerPool pool{4};
  ByteBudget memory{1UZ << 20};
  IdleCores idle{pool, memory};
};

TEST_F(Spreading, ARunTakesAllCoresOnlyWhileTheOtherWorkersAreIdle) {
  pool.post([this] { release.wait(); });  // The worker that would be running it.
  EXPECT_EQ(threads_of_a_run(), 4);
  EXPECT_TRUE(toy.loaded_with.has_cores_to_itself);
  EXPECT_EQ(threads_of_a_run(), 4);
  pool.post([this] { release.wait(); });
  EXPECT_EQ(threads_of_a_run(), 1);
  release.count_down();
}

TEST_F(Spreading, AFailedRunGivesTheCoresBack) {
  const std::vector<float> negative{-1};
  EXPECT_THAT(ask({.inputs = {{"x", make_tensor<float>(DType::f32, {1, 1}, negative)}}}), HasSubstr("negative"));
  EXPECT_EQ(threads_of_a_run(), 4);
}

TEST_F(Spreading, ASmallModelHasOneCopy) {
  toy.facts.weight_bytes = 1000;
  EXPECT_EQ(threads_of_a_run(), 1);
  EXPECT_EQ(memory.used(), 0);
}

TEST_F(Spreading, SettingsAreLeftAsTheyAre) {
  spec.threads = 1;
  EXPECT_EQ(threads_of_a_run(), 1);
  EXPECT_EQ(memory.used(), 0);
}

TEST_F(Spreading, ARandomModelHasOneCopy) {
  toy.facts.draws_random = true;
  EXPECT_EQ(threads_of_a_run(), 1);
}

TEST_F(Spreading, ANewVersionGetsItsCopyWhileTheOldOneHoldsAllTheMemory) {
  const ModelHandle old = testing::must(try_load());
  EXPECT_EQ(threads_of_a_run(), 4);
}

TEST_F(Spreading, SecondCopiesShareTheirMemoryAndGiveItBack) {
  ModelHandle first = testing::must(try_load());
  const ModelHandle overdrawing = testing::must(try_load());
  EXPECT_EQ(threads_of_a_run(), 1);
  EXPECT_THAT(model().spec.notes, ElementsAre(HasSubstr("a second copy does not fit in the 1 MiB")));
  first.reset();
  handle.reset();
  EXPECT_EQ(threads_of_a_run(), 4);
}

}  // namespace
}  // namespace portico
