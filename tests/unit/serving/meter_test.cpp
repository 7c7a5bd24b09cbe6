#include "serving/meter.h"

#include <array>
#include <chrono>
#include <string_view>
#include <thread>
#include <vector>

#include "serving/measurements.h"
#include "serving/served_toy.h"
#include "tensor/strings.h"

namespace portico {
namespace {

using namespace std::chrono_literals;
using testing::counting;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;

auto run_counts(const Statistics& statistics) -> std::vector<std::pair<std::int64_t, std::uint64_t>> {
  std::vector<std::pair<std::int64_t, std::uint64_t>> counts;
  counts.reserve(statistics.runs.size());
  for (const auto& [rows, runs] : statistics.runs) counts.emplace_back(rows, runs.count);
  return counts;
}

auto job_of(std::int64_t rows) -> Job {
  return {
      .request = {.inputs = {{"x", counting({rows, 0})}}}, .arrived = TimePoint{1ms}, .waiting_since = TimePoint{3ms}};
}

TEST(Meter, AddsUpWhatEveryThreadCounted) {
  constexpr int threads = 20;
  Meter meter{true};
  const auto count = [&] {
    const Job job = job_of(2);
    const RunTimes run{TimePoint{7ms}, TimePoint{15ms}};
    meter.count_run({&job, 1}, run);
    std::ignore = meter.count_end(job, std::nullopt, run);
    std::ignore = meter.count_end(job, Errc::internal, {.end = TimePoint{6ms}});
  };
  {
    std::array<std::jthread, threads> counters;
    for (std::jthread& counter : counters) counter = std::jthread{count};
  }
  const Statistics sum = meter.read().statistics;
  EXPECT_EQ(sum.succeeded.total, threads * 14ms);
  EXPECT_EQ(sum.queued.total, threads * 4ms);
  EXPECT_EQ(sum.computed.total, threads * 8ms);
  EXPECT_EQ(sum.failed.total, threads * 5ms);
  EXPECT_EQ(sum.rows, threads * 2);
  EXPECT_THAT(run_counts(sum), ElementsAre(Pair(2, threads)));
}

TEST(Meter, ListsVeryLargeRunsByPowersOfTwo) {
  Meter meter{true};
  for (const std::int64_t rows : {1023, 1025, 2000}) {
    const Job job = job_of(rows);
    meter.count_run({&job, 1}, {});
  }
  EXPECT_THAT(run_counts(meter.read().statistics), ElementsAre(Pair(1023, 1), Pair(2048, 2)));
}

using Counting = testing::ServedToy;

TEST_F(Counting, LeavesOutTrialsWarmUpAndProbes) {
  spec.batching = {.mode = BatchingSpec::Mode::declared, .max_delay = 1h};
  spec.warm_ups = {{.inputs = {{"x", {.shape = {1, 1}}}}}};
  bool answered = false;
  model().probe({.inputs = {{"x", counting({1, 1})}}},
                single_response([&](const auto& answer) { answered = answer.has_value(); }));
  workers.run_all();
  EXPECT_TRUE(answered);
  EXPECT_EQ(model().statistics().succeeded.count, 0);
  EXPECT_EQ(model().statistics().last_request, std::chrono::system_clock::time_point{});
  EXPECT_THAT(model().statistics().runs, IsEmpty());
}

TEST_F(Counting, RequestsThatShareARunCountOneRun) {
  spec.batching.mode = BatchingSpec::Mode::declared;
  for (const std::int64_t rows : {1, 2}) submit({.inputs = {{"x", counting({rows, 1})}}});
  workers.run_all();
  ask({2, 1});
  const Statistics counted = model().statistics();
  EXPECT_EQ(counted.succeeded.count, 3);
  EXPECT_EQ(counted.rows, 5);
  EXPECT_THAT(run_counts(counted), ElementsAre(Pair(2, 1), Pair(3, 1)));
  EXPECT_EQ(counted.computed.total, 2 * counted.runs.at(3).total + counted.runs.at(2).total);
  EXPECT_EQ(counted.succeeded.total, counted.queued.total + counted.computed.total);
  EXPECT_LT(std::chrono::abs(std::chrono::system_clock::now() - counted.last_request), 1h);
}

TEST_F(Counting, ARequestWithNoAxisOfRowsIsOneRow) {
  spec.declared.completion.rows = Completion::Rows::no;
  ask({5, 1});
  EXPECT_EQ(model().statistics().rows, 1);
}

TEST_F(Counting, EveryKindOfRefusalIsOneFailure) {
  take_pictures();
  toy.compute = [](const Tensor&) -> Result<std::vector<Tensor>> { return invalid("broken"); };
  const auto pictures = [](std::string_view file) {
    return Request{.inputs = {{"x", make_string_tensor({1}, std::array{file})}}};
  };
  Request late = pictures(picture());
  late.deadline = TimePoint{};
  alarms.stop();
  for (const Request& request : {Request{}, Request{.inputs = {{"x", counting({1})}}}, pictures("not one"), late}) {
    ask(request);
  }
  EXPECT_EQ(ask(pictures(picture())), "broken");
  model().count_refusal();
  EXPECT_EQ(model().statistics().failed.count, 6);
  EXPECT_EQ(model().statistics().succeeded.count, 0);
  EXPECT_THAT(model().statistics().runs, IsEmpty());
}

}  // namespace
}  // namespace portico
