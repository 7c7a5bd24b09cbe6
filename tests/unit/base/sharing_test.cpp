// What lets threads share data and cores.

#include <atomic>
#include <latch>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "base/byte_budget.h"
#include "base/read_mostly_mutex.h"
#include "base/spares.h"
#include "base/worker_pool.h"

namespace portico {
namespace {

/// With more threads than there are shards, some share one.
void on_many_threads(const auto& work) {
  std::vector<std::jthread> threads(80);
  for (std::jthread& thread : threads) thread = std::jthread{work};
}

TEST(ByteBudget, ALeaseThatIsRefusedCrowdsOutNoOther) {
  ByteBudget budget{1000};
  Lease held{budget};
  held.force(500);
  std::atomic<int> wrong = 0;
  on_many_threads([&] {
    for (int round = 0; round < 200; ++round) {
      if (Lease{budget}.grow(600) || !Lease{budget}.grow(1)) ++wrong;
    }
  });
  EXPECT_EQ(wrong, 0);
}

TEST(ReadMostlyMutex, NoReaderSeesHalfAWrite) {
  ReadMostlyMutex mutex;
  int left = 0;
  int right = 0;
  std::atomic<int> torn = 0;
  on_many_threads([&] {
    for (int turn = 0; turn < 20; ++turn) {
      if (const std::shared_lock reading{mutex}; left != right) ++torn;
      const std::scoped_lock writing{mutex};
      ++left;
      std::this_thread::yield();
      ++right;
    }
  });
  EXPECT_EQ(torn, 0);
  EXPECT_EQ(left, 80 * 20);
}

TEST(Spares, GivesTheLatestFirstAndThenOtherThreads) {
  Spares<int> spares;
  std::jthread{[&] { spares.put(std::make_unique<int>(1)); }}.join();
  spares.put(std::make_unique<int>(2));
  spares.put(std::make_unique<int>(3));
  for (const int expected : {3, 2, 1}) EXPECT_EQ(*spares.take(), expected);
  EXPECT_EQ(spares.take(), nullptr);
}

TEST(Spares, NeverLosesOneOrGivesItToTwo) {
  Spares<int> spares;
  on_many_threads([&] {
    for (int turn = 0; turn < 500; ++turn) {
      std::unique_ptr<int> uses = spares.take();
      if (!uses) uses = std::make_unique<int>();
      ++*uses;
      spares.put(std::move(uses));
    }
  });
  int total = 0;
  while (const auto uses = spares.take()) total += *uses;
  EXPECT_EQ(total, 80 * 500);
}

TEST(WorkerPool, LendsOnlyTheCoresThatNobodyElseNeeds) {
  std::latch release{1};
  WorkerPool pool{4};
  pool.post([&] { release.wait(); });
  EXPECT_FALSE(pool.try_borrow(4));
  EXPECT_TRUE(pool.try_borrow(2));
  EXPECT_FALSE(pool.try_borrow(2));
  pool.give_back(2);
  EXPECT_TRUE(pool.try_borrow(3));
  release.count_down();
}

}  // namespace
}  // namespace portico
