#include "tuning/load.h"

#include <atomic>
#include <latch>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "support/results.h"
#include "tuning/bench.h"
#include "tuning/chart.h"

namespace portico::tuning {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using testing::must;
using ::testing::Not;

TEST(Latencies, PercentilesAreByNearestRank) {
  Latencies odd;
  Latencies even;
  for (int time = 1; time <= 200; ++time) (time % 2 == 0 ? even : odd).add(time * 1ms);
  odd += even;
  EXPECT_EQ(odd.count(), 200);
  EXPECT_EQ(odd.percentile(50), 100ms);
  EXPECT_EQ(odd.percentile(99), 198ms);
  EXPECT_EQ(odd.longest(), 200ms);
  EXPECT_EQ(odd.mean(), 100'500us);
}

TEST(Latencies, KeepThreeDigits) {
  Latencies times;
  times.add(1'234'567ns);
  times.add(99'950ns);
  EXPECT_EQ(times.percentile(50), 100us);
  EXPECT_EQ(times.longest(), 1230us);
  EXPECT_EQ(describe_time(999'999ns), "1.00 ms");
  EXPECT_EQ(describe_time(85us), "85.0 us");
  EXPECT_EQ(describe_time(2min), "120 s");
  EXPECT_EQ(describe_number(45'678.4), "45678");
}

/// One caller, and a server whose only cost is to move the clock.
class FakeTime : public ::testing::Test {
 protected:
  auto run(const Load& load, const std::function<Duration(int)>& cost, int failing_every = 0) -> Measurement {
    const Send send = [&] -> Result<void> {
      const int index = static_cast<int>(sent.size());
      sent.push_back(now.load() - TimePoint{});
      now = now.load() + cost(index);
      if (failing_every > 0 && index % failing_every == 0) return fail(Errc::unavailable, "busy");
      return {};
    };
    return run_load(load, send, {}, timer);
  }

  std::atomic<TimePoint> now;
  Timer timer{[this] { return now.load(); }, [this](TimePoint time) { now = std::max(now.load(), time); }};
  std::vector<Duration> sent;
};

TEST_F(FakeTime, AClosedLoopEndsAtItsDurationAndWaitsForTheLastReply) {
  const Measurement result = run({.duration = 100ms}, [](int) { return 40ms; });
  EXPECT_THAT(sent, ElementsAre(0ms, 40ms, 80ms));
  EXPECT_EQ(result.elapsed, 120ms);
  EXPECT_DOUBLE_EQ(result.throughput(), 25);
  EXPECT_EQ(result.latencies.longest(), 40ms);
}

TEST_F(FakeTime, FailuresAreCountedAndNeverTimed) {
  const auto cost = [](int index) { return index % 2 == 0 ? 1ms : 9ms; };
  const Measurement result = run({.duration = 1h, .requests = 10}, cost, 2);
  EXPECT_EQ(result.failed, 5);
  EXPECT_EQ(result.failure.value().message, "busy");
  EXPECT_EQ(result.latencies.count(), 5);
  EXPECT_EQ(result.latencies.percentile(1), 9ms);
  EXPECT_DOUBLE_EQ(result.throughput(), 100);
}

TEST_F(FakeTime, AFixedRateSpacesRequestsEvenly) {
  const Measurement result = run({.rate = 40, .duration = 100ms}, [](int) { return 3ms; });
  EXPECT_THAT(sent, ElementsAre(0ms, 25ms, 50ms, 75ms));
  EXPECT_DOUBLE_EQ(result.throughput(), 40);
  EXPECT_TRUE(result.is_sound());
}

TEST_F(FakeTime, AStallCountsAgainstEveryRequestThatWasDueDuringIt) {
  const Measurement result = run({.rate = 100, .duration = 1s}, [](int index) { return index == 20 ? 500ms : 0ms; });
  EXPECT_EQ(result.latencies.count(), 100);
  EXPECT_EQ(result.latencies.percentile(50), 0ms);
  EXPECT_EQ(result.latencies.percentile(51), 10ms);
  EXPECT_EQ(result.latencies.percentile(90), 400ms);
  EXPECT_FALSE(result.fell_behind) << "it caught up";
}

TEST_F(FakeTime, AServerThatIsALittleTooSlowFallsBehind) {
  const Measurement result = run({.rate = 100, .duration = 1s}, [](int) { return 10'500us; });
  EXPECT_TRUE(result.fell_behind);
  EXPECT_EQ(result.unsent, 0);
  EXPECT_EQ(result.latencies.longest(), 60ms);
}

TEST_F(FakeTime, ABacklogIsGivenUpASecondAfterTheScheduleEnds) {
  const Measurement result = run({.rate = 1000, .duration = 1s}, [](int) { return 100ms; });
  EXPECT_EQ(result.latencies.count(), 20);
  EXPECT_EQ(result.unsent, 980);
  EXPECT_TRUE(result.fell_behind);
  EXPECT_DOUBLE_EQ(result.throughput(), 10);
}

TEST_F(FakeTime, AWarmUpIsNotCounted) {
  int calls = 0;
  const Send send = [&] -> Result<void> {
    now = now.load() + (calls++ == 0 ? 1s : 10ms);
    return {};
  };
  const auto results = run_steps({{.duration = 50ms}}, 100ms, send, [](double, const Load&) {}, timer);
  EXPECT_EQ(calls, 6);
  EXPECT_EQ(results.at(0).latencies.longest(), 10ms);
}

TEST(Load, CallersAreInFlightTogetherAndShareTheCount) {
  std::latch all_in{4};
  std::atomic<int> calls = 0;
  const Send send = [&] -> Result<void> {
    if (calls++ < 4) all_in.arrive_and_wait();
    return {};
  };
  EXPECT_EQ(run_load({.concurrency = 4, .duration = 1h, .requests = 101}, send).latencies.count(), 101);
  EXPECT_EQ(calls, 101);
}

TEST(Plan, HasAStepForEachConcurrencyOrRate) {
  const auto names = [](const BenchOptions& options) {
    std::vector<std::string> found;
    for (const Load& step : must(plan_steps(options))) found.push_back(describe_load(step));
    return found;
  };
  EXPECT_THAT(names({}), ElementsAre("1 caller", "2 callers", "4 callers", "8 callers", "16 callers"));
  EXPECT_THAT(names({.rates = {0.5, 2e6}}), ElementsAre("0.5/s", "2000000/s"));
  EXPECT_EQ(must(plan_steps({.requests = 5})).front().duration, 1h);
  EXPECT_THAT(message_of(plan_steps({.concurrencies = {1, 2}, .rates = {1}})), HasSubstr("one number"));
  for (const double rate : {0.0, -1.0, 1e300, std::numeric_limits<double>::quiet_NaN()}) {
    EXPECT_THAT(message_of(plan_steps({.rates = {rate}})), HasSubstr("--rate: expected"));
  }
}

TEST(Chart, PlacesAStepByItsThroughputAndTheLogarithmOfItsLatency) {
  Measurement step{.elapsed = 1s};
  for (int count = 0; count < 25; ++count) step.latencies.add(10ms);
  // The axes run from 0 to 30 a second over x = 80 to 730, and from 5 to 20 ms over y = 400 to 100.
  const std::string svg = draw_chart("m", "", std::vector{step});
  EXPECT_THAT(svg, HasSubstr(R"(cx="621.7" cy="250.0")"));
  EXPECT_THAT(svg, Not(HasSubstr("fell behind")));
  step.fell_behind = true;
  EXPECT_THAT(draw_chart("m", "", std::vector{step}), HasSubstr("fell behind"));
}

TEST(Chart, HeadingsStayText) {
  const std::string svg = draw_chart("<b>&\x01\xff", "", std::vector{Measurement{.failed = 1}});
  EXPECT_THAT(svg, HasSubstr(R"(>&lt;b&gt;&amp;\u{1}\x{ff}</text>)"));
  EXPECT_THAT(svg, HasSubstr("No request succeeded"));
}

}  // namespace
}  // namespace portico::tuning
