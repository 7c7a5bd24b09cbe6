#include "serving/job_queue.h"

#include <chrono>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "serving/single_response.h"
#include "support/results.h"

namespace portico {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr TimePoint start{1h};

auto job_of(Shape shape, Duration after_start = {}) -> Job {
  const std::vector<float> zeros(element_count(shape));
  return {.request = {.inputs = {{"x", make_tensor<float>(DType::f32, std::move(shape), zeros)}}},
          .sink = single_response([](const auto&) {}),
          .arrived = start + after_start};
}

class DecidingABatch : public ::testing::Test {
 protected:
  auto after_adding(Shape shape, Duration after_start = {}) -> BatchDecision {
    waiting.push_back(job_of(std::move(shape), after_start));
    return at(after_start);
  }

  auto at(Duration after_start) -> BatchDecision { return decide_batch(waiting, limits, delay, start + after_start); }

  BatchLimits limits{.rows = 8, .bytes = 1000};
  BatchDelay delay{.longest = 5ms};
  std::deque<Job> waiting;
  BatchDecision waits = WaitUntil{start + 5ms};
  BatchDecision goes = Dispatch{8};
};

TEST_F(DecidingABatch, ItWaitsUntilItsOldestJobHasWaitedLongEnough) {
  EXPECT_EQ(after_adding({1, 1}), waits);
  EXPECT_EQ(after_adding({1, 1}, 4ms), waits);
  EXPECT_EQ(at(5ms), goes);
  std::swap(waiting.front(), waiting.back());  // As a priority would.
  EXPECT_EQ(at(4ms), waits);
}

TEST_F(DecidingABatch, AFullOneGoesAtOnce) {
  EXPECT_EQ(after_adding({7, 1}), waits);
  EXPECT_EQ(after_adding({1, 1}), goes);
}

TEST_F(DecidingABatch, OneThatCannotGrowGoesAtOnce) {
  for (const Shape& next : {Shape{2, 1}, Shape{1, 2}}) {
    waiting.clear();
    EXPECT_EQ(after_adding({7, 1}), waits);
    EXPECT_EQ(after_adding(next), goes);
  }
  for (const Shape& loner : {Shape{}, Shape{0, 1}, Shape{9, 1}, Shape{1, 300}}) {
    waiting.clear();
    EXPECT_EQ(after_adding(loner), goes);
  }
}

TEST_F(DecidingABatch, TheLargestPreferredSizeGoesAtOnceAndEverythingGoesWhenLate) {
  delay.preferred_rows = {4, 2};
  EXPECT_EQ(after_adding({1, 1}), waits);
  EXPECT_EQ(after_adding({1, 1}), BatchDecision{Dispatch{2}});
  EXPECT_EQ(after_adding({2, 1}), BatchDecision{Dispatch{4}});
  EXPECT_EQ(after_adding({1, 1}), BatchDecision{Dispatch{4}});
  EXPECT_EQ(at(5ms), goes);
}

TEST_F(DecidingABatch, ADelayTooLongToCountNeverEnds) {
  delay.longest = Duration::max();
  EXPECT_EQ(after_adding({1, 1}), BatchDecision{WaitUntil{never}});
}

/// The signature serves as its name.
auto named(std::string name, std::uint64_t priority = 0, Duration after_start = {}) -> Job {
  Job job = job_of({1}, after_start);
  job.request.signature = std::move(name);
  job.request.priority = priority;
  return job;
}

auto names_of(const auto& jobs) -> std::vector<std::string> {
  std::vector<std::string> names;
  names.reserve(jobs.size());
  for (const Job& job : jobs) names.push_back(job.request.signature);
  return names;
}

TEST(JobQueue, NoPriorityOrOnePastTheLevelsIsTheDefault) {
  JobQueue queue{{.priority_levels = 3, .default_priority = 2}, 10};
  for (const std::uint64_t priority : {3, 0, 4, 2, 1}) queue.push(named(std::to_string(priority), priority));
  EXPECT_THAT(names_of(queue.jobs()), ElementsAre("1", "0", "4", "2", "3"));
}

TEST(JobQueue, EachPriorityHasItsOwnSizeWithinTheWhole) {
  JobQueue queue{{.default_rule = {.max_size = 1}, .rules = {{1, {}}}}, 4};
  const auto room_for = [&](std::uint64_t priority) { return queue.check_room({.priority = priority}); };
  queue.push(named("a", 2));
  EXPECT_EQ(room_for(2).error().code, Errc::unavailable);
  EXPECT_THAT(testing::message_of(room_for(2)), HasSubstr("for priority 2 is at the size of 1"));
  EXPECT_TRUE(room_for(3));
  for (int count = 0; count < 3; ++count) {
    EXPECT_TRUE(room_for(1));
    queue.push(named("b", 1));
  }
  EXPECT_THAT(testing::message_of(room_for(1)), HasSubstr("--max-queue"));
}

auto fill(JobQueue& queue) -> std::size_t {
  while (queue.check_length()) queue.push(named("any", 1));
  return queue.jobs().size();
}

TEST(JobQueue, AModelsVersionsShareItsPlacesButNoneIsShutOut) {
  QueueDepths depths;
  JobQueue old_version{{}, 64, depths.for_new_version("a")};
  JobQueue new_version{{}, 64, depths.for_new_version("a")};
  JobQueue other_model{{}, 64, depths.for_new_version("b")};
  EXPECT_EQ(fill(old_version), 64);
  EXPECT_EQ(fill(new_version), 2);
  EXPECT_EQ(fill(other_model), 64);
  for (int count = 0; count < 10; ++count) old_version.take_batch({.rows = 0});
  EXPECT_EQ(fill(new_version), 10);
  old_version.take_all();
  EXPECT_EQ(fill(new_version), 64);
}

TEST(JobQueue, AJobPastItsTimeoutIsRefusedAsUnavailable) {
  JobQueue queue{{.rules = {{2, {.timeout = 1500us}}}}, 10};
  Result<Response> outcome;
  Job hasty = named("hasty", 2);
  hasty.sink = single_response([&](Result<Response> answer) { outcome = std::move(answer); });
  EXPECT_EQ(queue.push(named("patient", 1)), never);
  EXPECT_EQ(queue.push(std::move(hasty)), start + 1500us);
  EXPECT_THAT(queue.review(start + 1ms), IsEmpty());

  std::vector<Job> late = queue.review(start + 2ms);
  ASSERT_THAT(names_of(late), ElementsAre("hasty"));
  EXPECT_TRUE(late.front().end_if_abandoned(start + 2ms));
  EXPECT_EQ(outcome.error(),
            (Error{Errc::unavailable, "the request waited for its queue's timeout of 1.5 ms; try again"}));
  EXPECT_EQ(queue.next_review(), never);
}

TEST(JobQueue, ALateJobMayGoBehindTheRestOfItsPriorityInstead) {
  JobQueue queue{{.default_rule = {.timeout = 2ms, .late_goes_last = true}}, 10};
  queue.push(named("late", 1));
  queue.push(named("second", 1, 1ms));
  queue.push(named("lower", 2, 1ms));
  EXPECT_THAT(queue.review(start + 2ms), IsEmpty());
  queue.push(named("third", 1, 2ms));
  EXPECT_THAT(names_of(queue.jobs()), ElementsAre("second", "third", "late", "lower"));
  EXPECT_EQ(queue.next_review(), start + 3ms);
}

}  // namespace
}  // namespace portico
