#include "engines/openvino/shape_cache.h"

#include <atomic>
#include <functional>
#include <future>
#include <latch>
#include <thread>

#include "support/results.h"

namespace portico::testing {
namespace {

using vino::InputShapes;
using vino::MakeReplica;
using vino::runs_before_compiling;

constexpr std::int64_t general = 0;
constexpr std::int64_t uncompilable = 99;
constexpr std::int64_t too_large = 100;

/// Answers with the size that it was compiled for, as its output's shape.
struct SizedReplica final : Replica {
  SizedReplica(std::int64_t compiled_for, std::atomic<int>& count) : size{compiled_for}, alive{count} { ++alive; }
  ~SizedReplica() override { --alive; }

  auto run(const Batch& /*batch*/, OutputAllocator& /*allocator*/) -> Result<std::vector<Tensor>> override {
    return std::vector{Tensor{.shape = {size}}};
  }

  std::int64_t size;
  std::atomic<int>& alive;
};

struct ShapeCache : ::testing::Test {
  void start(std::size_t capacity, bool has_general) {
    const auto specialise = [this](const InputShapes& shapes) -> Result<MakeReplica> {
      ++checks;
      if (shapes[0][0] >= too_large) return invalid("too large");
      return replicas_for(shapes[0][0]);
    };
    make = vino::cache_shapes({has_general ? replicas_for(general) : nullptr, specialise, capacity});
  }

  auto replicas_for(std::int64_t size) -> MakeReplica {
    return [this, size] -> Result<std::unique_ptr<Replica>> {
      if (size != general) {
        ++compiles;
        while_compiling(size);
      }
      if (size == uncompilable) return invalid("cannot compile");
      return std::make_unique<SizedReplica>(size, alive);
    };
  }

  auto run(std::int64_t size) const -> Result<std::int64_t> {
    const Tensor input{.shape = {size}};
    const Tensor* inputs = &input;
    OutputAllocator allocator;
    return must(make())->run({{&inputs, 1}, {}}, allocator).transform([](const auto& out) { return out[0].shape[0]; });
  }

  void run_until_compiled(std::int64_t size) const {
    while (run(size) == general) std::this_thread::yield();
  }

  /// Holds up the compiling of size 1.
  void hold() {
    while_compiling = [this](std::int64_t size) {
      if (size != 1) return;
      started.count_down();
      released.wait();
    };
  }

  std::atomic<int> checks;
  std::atomic<int> compiles;
  std::atomic<int> alive;
  std::latch started{1};
  std::latch released{1};
  std::function<void(std::int64_t)> while_compiling = [](std::int64_t) {};
  MakeReplica make;
};

TEST_F(ShapeCache, ChecksEachShapeOnceBeforeTheGeneralModelSeesIt) {
  start(0, true);
  for (std::size_t turn = 0; turn < 4 * runs_before_compiling; ++turn) EXPECT_EQ(run(1 + (turn & 1)), general);
  EXPECT_EQ(checks, 2);
  EXPECT_EQ(compiles, 0);
  for (int turn = 0; turn < 2; ++turn) EXPECT_EQ(message_of(run(too_large)), "too large");
  EXPECT_EQ(checks, 3);
}

TEST_F(ShapeCache, AnswersEveryoneWhileAFrequentShapeCompiles) {
  hold();
  start(2, true);
  for (std::size_t turn = 0; turn < runs_before_compiling; ++turn) EXPECT_EQ(run(1), general);
  started.wait();
  EXPECT_EQ(run(1), general);
  EXPECT_EQ(run(2), general);
  released.count_down();
  run_until_compiled(1);
  EXPECT_EQ(compiles, 1);
}

TEST_F(ShapeCache, MoreSizesThanPlacesDoNotEvictEachOther) {
  start(2, true);
  run_until_compiled(1);
  run_until_compiled(2);
  for (std::size_t turn = 0; turn < 10 * runs_before_compiling; ++turn) {
    EXPECT_EQ(run(1), 1);
    EXPECT_EQ(run(2), 2);
    EXPECT_EQ(run(3), general);
  }
  EXPECT_EQ(compiles, 2);

  run_until_compiled(3);  // Now that the others are idle.
  EXPECT_EQ(run(2), 2);
  EXPECT_EQ(run(1), general);
}

TEST_F(ShapeCache, WithNoGeneralModelKeepsTheLatestShapes) {
  start(2, false);
  for (const std::int64_t size : {1, 2, 1, 2, 1, 3, 1}) EXPECT_EQ(run(size), size);
  EXPECT_EQ(compiles, 3);
  EXPECT_EQ(alive, 2);
  EXPECT_FALSE(run(too_large));
  EXPECT_EQ(run(3), 3);
  EXPECT_EQ(compiles, 3);
}

TEST_F(ShapeCache, AShapeThatDoesNotCompileIsTriedOnceAndEvictsNothing) {
  start(1, false);
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_EQ(run(1), 1);
    EXPECT_EQ(message_of(run(uncompilable)), "cannot compile");
  }
  EXPECT_EQ(compiles, 2);
}

TEST_F(ShapeCache, WithNoGeneralModelOnlyANewShapeWaits) {
  hold();
  start(2, false);
  EXPECT_EQ(run(2), 2);
  auto waiting = std::async(std::launch::async, [this] { return run(1); });
  started.wait();
  EXPECT_EQ(run(2), 2);
  EXPECT_EQ(run(3).error().code, Errc::unavailable);
  released.count_down();
  EXPECT_EQ(waiting.get(), 1);
  EXPECT_EQ(run(3), 3);
}

}  // namespace
}  // namespace portico::testing
