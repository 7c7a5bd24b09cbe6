#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>
#include <vector>

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/byte_budget.h"
#include "base/byte_queue.h"
#include "base/lane.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/worker_pool.h"
#include "support/manual_executor.h"
#include "support/property.h"
#include "support/results.h"

namespace portico {
namespace {

TEST(Buffer, AlignsTheByteAskedFor) {
  for (const std::size_t size : {0UZ, 100UZ, 1UZ << 20, 40UZ << 20}) {
    for (const std::size_t offset : {0UZ, 1UZ, 77UZ}) {
      const Buffer buffer = Buffer::allocate(size, offset);
      EXPECT_EQ(buffer.view.size(), size);
      EXPECT_EQ((reinterpret_cast<std::uintptr_t>(buffer.view.data()) + offset) % Buffer::alignment, 0);
    }
  }
}

TEST(Buffer, ReusesALargeBlockOnlyOnceItIsFree) {
  Buffer first = Buffer::allocate(600'000);
  const std::byte* address = first.view.data();
  EXPECT_NE(Buffer::allocate(600'000).view.data(), address);
  first = {};
  EXPECT_EQ(Buffer::allocate(600'100).view.data(), address);
}

TEST(ByteQueue, SendsLargeOwnedBytesFromWhereTheyLie) {
  const SharedBytes large = Buffer::copy_of(as_bytes(std::string(10'000, 'x'))).freeze();
  ByteQueue queue{"head"};
  queue.append(large);
  std::array<Bytes, 4> parts;
  ASSERT_EQ(queue.peek(parts).size(), 2);
  EXPECT_EQ(parts[1].data(), large.view.data());
}

PROPERTY(ByteQueue, BehavesAsAString, (const std::vector<std::pair<std::uint8_t, std::uint16_t>>& steps)) {
  ByteQueue queue;
  ByteQueue moved;
  std::string model;
  std::string model_moved;
  for (const auto& [action, size] : steps) {
    const std::string text(size, static_cast<char>(action));
    const std::size_t count = std::min<std::size_t>(size, model.size());
    if (action % 4 == 0) queue.append(text);
    if (action % 4 == 1) queue.append(Buffer::copy_of(as_bytes(text)).freeze());
    if (action % 4 == 2) queue.drop(count);
    if (action % 4 == 3) queue.move_to(moved, count);

    if (action % 4 == 3) model_moved += model.substr(0, count);
    action % 4 < 2 ? model.append(text) : model.erase(0, count);
    RC_ASSERT(queue.size() == model.size());
  }
  RC_ASSERT(queue.to_string() == model);
  RC_ASSERT(moved.to_string() == model_moved);
}

TEST(Lease, RefusesWhatDoesNotFitAndGivesBackWhatItHeld) {
  ByteBudget budget{100};
  {
    Lease first{budget};
    Lease second{budget};
    EXPECT_TRUE(first.grow(60));
    EXPECT_EQ(second.grow(50).error().code, Errc::unavailable);
    EXPECT_EQ(first.grow(50).error().code, Errc::too_large);
    second.force(500);
    EXPECT_EQ(budget.used(), 560);
    first = std::move(second);
    EXPECT_EQ(budget.used(), 500);
  }
  EXPECT_EQ(budget.used(), 0);
}

TEST(Quote, KeepsForeignTextOnOneShortLine) {
  EXPECT_EQ(quote("pixels"), "'pixels'");
  EXPECT_EQ(quote("größe\n\xff"), R"('größe\n\x{ff}')");
  EXPECT_LT(quote(std::string(100'000, 'x')).size(), 300);
}

PROPERTY(Quote, AlwaysGivesUtf8, (const std::string& text)) {
  RC_ASSERT(is_utf8(quote(text)));
  RC_ASSERT(is_utf8(as_utf8(text)));
}

TEST(WorkerPool, FinishesWhatItsTasksPost) {
  std::atomic<int> done = 0;
  WorkerPool pool{3};
  for (int task = 0; task < 1000; ++task) pool.post([&] { pool.post([&] { ++done; }); });
  pool.finish();
  EXPECT_EQ(done, 1000);
}

/// Leaves the process room for the stacks of two more threads.
void make_threads_scarce() {
  constexpr rlim_t stack = 256UZ << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack);
  pthread_setattr_default_np(&attributes);
  rlim_t pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages;
  const rlim_t most = pages * getpagesize() + stack * 5 / 2;
  const rlimit limit{most, most};
  setrlimit(RLIMIT_AS, &limit);
}

TEST(WorkerPoolDeathTest, ThrowsIfOnlySomeThreadsCanStart) {
  const auto start_too_many = [] {
    make_threads_scarce();
    try {
      const WorkerPool pool{8};
    } catch (const std::system_error&) {
      std::_Exit(0);
    }
  };
  EXPECT_EXIT(start_too_many(), ::testing::ExitedWithCode(0), "");
}

TEST(Lane, LetsOtherWorkInBetweenItsTasks) {
  testing::ManualExecutor pool;
  Lane lane{pool, 1};
  std::string order;
  for (const char letter : {'a', 'b', 'c'}) lane.post([&order, letter] { order += letter; });
  pool.post([&] { order += '-'; });
  pool.run_all();
  EXPECT_EQ(order, "a-bc");
}

TEST(Lane, ItsLinesTakeTurnsAndEachHasABound) {
  testing::ManualExecutor pool;
  Lane lane{pool, 1, 3};
  std::string order;
  const auto post = [&](const char* line) {
    return lane.try_post({line}, [&order, line] { order += line; }).has_value();
  };
  lane.post([] {});
  EXPECT_TRUE(post("a") && post("a") && post("a"));
  EXPECT_FALSE(post("a"));
  EXPECT_TRUE(post("b") && post("b"));
  EXPECT_EQ(lane.waiting_in("a"), 3);
  pool.run_all();
  EXPECT_EQ(order, "ababa");
}

TEST(Lane, DropsCancelledTasksAndGivesTheirPlacesToOthers) {
  testing::ManualExecutor pool;
  Lane lane{pool, 1, 1};
  std::stop_source first;
  std::stop_source second;
  lane.post([] {});
  EXPECT_TRUE(lane.try_post({"a", 0, first.get_token()}, [] { ADD_FAILURE(); }));
  first.request_stop();
  EXPECT_TRUE(lane.try_post({"a", 0, second.get_token()}, [] { ADD_FAILURE(); }));
  second.request_stop();
  pool.run_all();
  EXPECT_EQ(lane.waiting_in("a"), 0);
}

TEST(Lane, GoesOnAfterATaskRunsOutOfMemory) {
  testing::ManualExecutor pool;
  Lane lane{pool, 1};
  bool has_run = false;
  lane.post([] { throw std::bad_alloc{}; });
  lane.post([&] { has_run = true; });
  pool.run_all();
  EXPECT_TRUE(has_run);
}

TEST(ByteBudget, HoweverManyQueuesTakeTheirShareSomeIsLeft) {
  ByteBudget budget{1000};
  std::vector<Lease> queues;
  for (const std::size_t expected : {501, 250, 125}) {
    Lease& queue = queues.emplace_back(budget);
    while (budget.check_share(queue.size())) ASSERT_TRUE(queue.grow(1));
    EXPECT_EQ(queue.size(), expected);
  }
}

class Cgroup : public ::testing::Test {
 protected:
  ~Cgroup() override { std::filesystem::remove_all(root_); }

  void write(const std::string& file, const std::string& text) {
    std::filesystem::create_directories((root_ / file).parent_path());
    std::ofstream{root_ / file} << text << '\n';
  }
  auto limits() -> CgroupLimits { return read_cgroup_limits(root_ / "self", root_); }

 private:
  std::filesystem::path root_ = std::filesystem::temp_directory_path() / ("cgroup-test-" + std::to_string(getpid()));
};

TEST_F(Cgroup, TakesTheTightestAncestorUnderVersion2) {
  write("self", "0::/pod/container");
  write("pod/cpu.max", "150000 100000");
  write("pod/memory.max", "max");
  write("pod/container/cpu.max", "max 100000");
  write("pod/container/memory.max", "1048576");
  EXPECT_EQ(limits().cpus, 1.5);
  EXPECT_EQ(limits().memory, 1048576);
}

TEST_F(Cgroup, ReadsAContainersOwnMountUnderVersion1) {
  write("self", "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc");
  write("cpu,cpuacct/cpu.cfs_quota_us", "400000");
  write("cpu,cpuacct/cpu.cfs_period_us", "100000");
  write("memory/memory.limit_in_bytes", "4096");
  EXPECT_EQ(limits().cpus, 4);
  EXPECT_EQ(limits().memory, 4096);
}

TEST_F(Cgroup, AQuotaOfMinusOneIsNoLimit) {
  write("self", "4:cpu:/");
  write("cpu/cpu.cfs_quota_us", "-1");
  write("cpu/cpu.cfs_period_us", "100000");
  EXPECT_EQ(limits().cpus, std::nullopt);
}

}  // namespace
}  // namespace portico
