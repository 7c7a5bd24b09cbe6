#include "serving/scheduler.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <format>
#include <functional>
#include <future>
#include <new>
#include <ranges>
#include <string>
#include <thread>

#include "base/worker_pool.h"
#include "serving/single_response.h"
#include "serving/toy_network.h"
#include "support/manual_executor.h"
#include "support/results.h"

namespace portico {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

auto row(const std::vector<float>& values) -> Request {
  return {.inputs = {{"x", make_tensor<float>(DType::f32, {1, std::ssize(values)}, values)}}};
}

auto describe_answer(const Result<Response>& answer) -> std::string {
  if (!answer) return answer.error().message;
  std::string text;
  for (const auto& [name, tensor] : answer->outputs) text += std::format("{}{}", name, tensor.values<float>());
  return text;
}

class Scheduling : public ::testing::Test {
 protected:
  auto make_scheduler(Executor& pool, unsigned concurrency = 1) -> std::shared_ptr<Scheduler> {
    return std::make_shared<Scheduler>(std::make_unique<Runner>(std::make_unique<testing::ToyNetwork>(toy)), policy,
                                       QueueResources{pool, alarms, concurrency, max_queue, stopping.get_token()});
  }

  /// The text of the answer, once there is one.
  auto submit(Request request) -> const std::string& {
    if (!scheduler) scheduler = make_scheduler(workers);
    std::string& text = answers.emplace_back();
    scheduler->submit(std::move(request),
                      single_response([&](const auto& answer) { text += describe_answer(answer); }));
    return text;
  }

  auto from_loop(Request request) -> Request {
    request.caller_loop = &loop;
    return request;
  }

  std::stop_source stopping;
  AlarmClock alarms;
  testing::Toy toy;
  testing::ManualExecutor workers;
  testing::ManualExecutor loop;
  std::size_t max_queue = 10'000;
  SchedulePolicy policy{.queue = {.batch = {.rows = 3, .bytes = 1000}}};
  std::shared_ptr<Scheduler> scheduler;
  std::deque<std::string> answers;
};

TEST_F(Scheduling, AFreeWorkerTakesWhatIsWaitingUpToTheLimit) {
  for (const float value : {1.0F, 2.0F, 3.0F, 4.0F}) submit(row({value}));
  workers.run_all();
  EXPECT_THAT(toy.runs, ElementsAre(Shape{3, 1}, Shape{1, 1}));
  EXPECT_THAT(answers,
              ElementsAre("twice[2]thrice[3]", "twice[4]thrice[6]", "twice[6]thrice[9]", "twice[8]thrice[12]"));
}

TEST_F(Scheduling, OnlyLikeRowsShareABatch) {
  submit(row({1}));
  submit(row({1, 2}));
  submit(row({}));
  submit(row({3}));
  workers.run_all();
  EXPECT_THAT(toy.runs, ElementsAre(Shape{2, 1}, Shape{1, 2}, Shape{1, 0}));
  EXPECT_THAT(answers,
              ElementsAre("twice[2]thrice[3]", "twice[2, 4]thrice[3, 6]", "twice[]thrice[]", "twice[6]thrice[9]"));
}

TEST(BatchPlan, KeepsOutARequestThatReliesOnBroadcasting) {
  const Tensor one = row({1}).inputs[0].tensor;
  const Tensor two = make_tensor<float>(DType::f32, {2, 1}, std::array{1.0F, 2.0F});
  const Request plain{.inputs = {{"a", one}, {"b", one}}};
  BatchPlan plan{plain, {.rows = 10, .bytes = 1000}};
  EXPECT_FALSE(plan.try_add({.inputs = {{"a", two}, {"b", one}}}));
  EXPECT_FALSE(plan.try_add({.inputs = {{"a", one}}}));
  EXPECT_TRUE(plan.try_add({.inputs = {{"a", two}, {"b", two}}}));
}

TEST_F(Scheduling, EachCallerGetsTheOutputsThatItAskedFor) {
  Request first = row({1});
  first.outputs = {{"thrice"}};
  Request second = row({2});
  second.outputs = {{"thrice"}, {"twice"}};
  submit(first);
  submit(second);
  workers.run_all();
  EXPECT_THAT(toy.runs, ElementsAre(Shape{2, 1}));
  EXPECT_THAT(answers, ElementsAre("thrice[3]", "thrice[6]twice[4]"));
}

TEST_F(Scheduling, ANeighbourThatBreaksTheRunFailsAlone) {
  for (const float value : {1.0F, -1.0F, 2.0F}) submit(row({value}));
  workers.run_all();
  EXPECT_THAT(answers, ElementsAre("twice[2]thrice[3]", "negative", "twice[4]thrice[6]"));
}

TEST_F(Scheduling, AnAnswerThatExhaustsMemoryOnALoopLeavesNobodyWaiting) {
  policy.quick_shapes = {{4, 1}};
  policy.loops_take_turns = true;
  scheduler = make_scheduler(workers);
  scheduler->submit(from_loop(row({1})), single_response([](const auto&) { throw std::bad_alloc{}; }));
  submit(from_loop(row({2})));
  loop.run_all();
  submit(from_loop(row({3})));
  loop.run_all();
  EXPECT_THAT(answers, ElementsAre(HasSubstr("out of memory"), "twice[6]thrice[9]"));
}

TEST_F(Scheduling, ANeighbourThatExhaustsMemoryFailsAlone) {
  toy.compute = [](const Tensor& x) {
    if (std::ranges::contains(x.values<float>(), 9.0F)) throw std::bad_alloc{};
    return testing::Toy::multiples(x);
  };
  for (const float value : {1.0F, 9.0F, 2.0F}) submit(row({value}));
  workers.run_all();
  EXPECT_EQ(toy.runs.front(), (Shape{3, 1}));
  EXPECT_THAT(answers, ElementsAre("twice[2]thrice[3]", HasSubstr("not enough memory"), "twice[4]thrice[6]"));
  submit(row({3}));
  workers.run_all();
  EXPECT_EQ(answers.back(), "twice[6]thrice[9]");
}

TEST_F(Scheduling, ABatchWhoseRowsDoNotAddUpIsRunSingly) {
  toy.compute = [](const Tensor& x) { return testing::Toy::multiples(row({x.values<float>()[0]}).inputs[0].tensor); };
  for (const float value : {1.0F, 2.0F}) submit(row({value}));
  workers.run_all();
  EXPECT_THAT(answers, ElementsAre("twice[2]thrice[3]", "twice[4]thrice[6]"));
}

TEST_F(Scheduling, AbandonedWorkIsEndedWithoutRunning) {
  std::stop_source client;
  Request left = row({1});
  left.cancellation = client.get_token();
  submit(left);
  submit(row({3}));
  client.request_stop();
  workers.run_all();
  EXPECT_THAT(toy.runs, ElementsAre(Shape{1, 1}));
  EXPECT_THAT(answers, ElementsAre(HasSubstr("cancelled"), "twice[6]thrice[9]"));
}

TEST_F(Scheduling, ADeadlineEndsTheWaitThoughNoWorkerIsFree) {
  submit(row({1}));
  Request late = row({2});
  late.deadline = deadline_in(std::chrono::milliseconds{1});
  std::promise<std::string> outcome;
  scheduler->submit(late, single_response([&](const auto& answer) { outcome.set_value(describe_answer(answer)); }));
  EXPECT_THAT(outcome.get_future().get(), HasSubstr("deadline"));
  alarms.stop();
  workers.run_all();
  EXPECT_THAT(toy.runs, ElementsAre(Shape{1, 1}));
}

TEST_F(Scheduling, AFullQueueRefusesAtOnceUnlessItHoldsAbandonedWork) {
  max_queue = 1;
  std::stop_source client;
  Request first = row({1});
  first.cancellation = client.get_token();
  submit(first);
  EXPECT_THAT(submit(row({2})), HasSubstr("--max-queue"));
  client.request_stop();
  submit(row({3}));
  workers.run_all();
  EXPECT_THAT(answers[0], HasSubstr("cancelled"));
  EXPECT_EQ(answers[2], "twice[6]thrice[9]");
}

TEST_F(Scheduling, PriorityOneGoesFirstAndZeroLast) {
  policy.queue.batch = {};
  for (const std::uint64_t priority : {0, 2, 1}) {
    Request request = row(std::vector<float>(priority + 1));
    request.priority = priority;
    submit(request);
  }
  workers.run_all();
  EXPECT_THAT(toy.runs, ElementsAre(Shape{1, 2}, Shape{1, 3}, Shape{1, 1}));
}

TEST_F(Scheduling, ABusyModelGivesOthersTheirTurn) {
  policy.queue.batch = {};
  for (const float value : {1.0F, 2.0F, 3.0F}) submit(row({value}));
  scheduler = make_scheduler(workers);
  const std::string& other = submit(row({4}));
  workers.run_one();
  workers.run_one();
  EXPECT_EQ(other, "twice[8]thrice[12]");
  workers.run_all();
}

TEST_F(Scheduling, ResultsLandInTheCallersBufferIfTheyFit) {
  std::array<float, 2> memory{};
  for (const auto& values : {std::vector<float>{1, 2}, std::vector<float>{3, 4, 5}}) {
    Request request = row(values);
    request.outputs = {{"twice", std::as_writable_bytes(std::span{memory})}};
    submit(request);
  }
  workers.run_all();
  EXPECT_THAT(memory, ElementsAre(2, 4));
  EXPECT_EQ(answers[1], "twice[6, 8, 10]");
}

TEST_F(Scheduling, AWaitingCallerRunsItsOwnQuickRequestsEvenAfterAnOverrun) {
  policy.quick_shapes = {{1, 1}};
  policy.longest_quick_run = {};
  scheduler = make_scheduler(workers);
  for (const auto& values : {std::vector<float>{1}, std::vector<float>{1, 2}, std::vector<float>{2}}) {
    auto sink = single_response([&text = answers.emplace_back()](const auto& got) { text = describe_answer(got); });
    scheduler->accept({.request = row(values), .sink = std::move(sink), .caller_waits = true});
  }
  EXPECT_THAT(answers, ElementsAre("twice[2]thrice[3]", "", "twice[4]thrice[6]"));
  workers.run_all();
  EXPECT_EQ(answers[1], "twice[2, 4]thrice[3, 6]");
}

TEST_F(Scheduling, QuickRequestsOfOneTurnRunTogetherOnTheLoop) {
  policy.quick_shapes = {{2, 1}};
  policy.longest_quick_run = std::chrono::hours{1};
  for (const float value : {1.0F, 2.0F, 3.0F}) submit(from_loop(row({value})));
  const std::string& too_wide = submit(from_loop(row({1, 2})));
  EXPECT_THAT(toy.runs, IsEmpty());
  loop.run_all();
  EXPECT_THAT(toy.runs, ElementsAre(Shape{2, 1}, Shape{1, 1}));
  EXPECT_EQ(too_wide, "");
  workers.run_all();
  EXPECT_EQ(too_wide, "twice[2, 4]thrice[3, 6]");
}

TEST_F(Scheduling, JobsThatAnswersBringShareABatchAndLeaveTheLoopItsTurns) {
  policy.quick_shapes = {{3, 1}};
  policy.longest_quick_run = 1h;
  scheduler = make_scheduler(workers);
  bool goes_on = true;
  int ended = 0;
  std::function<void()> ask_again = [&] {
    scheduler->submit(from_loop(row({1})),
                      single_response([&](const auto&) { goes_on ? ask_again() : void(++ended); }));
  };
  ask_again();
  ask_again();
  loop.post([&] { goes_on = false; });
  loop.run_all();
  EXPECT_EQ(ended, 2);
  EXPECT_THAT(toy.runs, ::testing::Each(Shape{2, 1}));
  EXPECT_FALSE(workers.run_all());
}

TEST_F(Scheduling, AnOverrunSendsTheRestToWorkers) {
  policy.quick_shapes = {{1, 1}};
  policy.longest_quick_run = {};
  for (const float value : {1.0F, 2.0F}) submit(from_loop(row({value})));
  loop.run_all();
  EXPECT_THAT(answers, ElementsAre("twice[2]thrice[3]", ""));
  workers.run_all();
  EXPECT_EQ(answers[1], "twice[4]thrice[6]");
}

TEST_F(Scheduling, ALoopThatTakesTurnsRunsNothingWhileTheReplicasAreBusy) {
  policy.quick_shapes = {{1, 1}};
  policy.longest_quick_run = 1h;
  policy.loops_take_turns = true;
  submit(row({1, 2}));
  const std::string& while_busy = submit(from_loop(row({1})));
  loop.run_all();
  EXPECT_EQ(while_busy, "");
  workers.run_all();
  EXPECT_EQ(while_busy, "twice[2]thrice[3]");

  bool worker_was_called = false;
  toy.compute = [&](const Tensor& x) {
    if (x.count() == 1) submit(row({3, 4}));
    worker_was_called = worker_was_called || workers.run_all();
    return testing::Toy::multiples(x);
  };
  const std::string& while_free = submit(from_loop(row({2})));
  loop.run_all();
  EXPECT_EQ(while_free, "twice[4]thrice[6]");
  workers.run_all();
  EXPECT_FALSE(worker_was_called);
  EXPECT_EQ(answers.back(), "twice[6, 8]thrice[9, 12]");
}

TEST_F(Scheduling, ABatchThatWaitsToFillHoldsNoWorker) {
  policy.queue.delay = {1h};
  for (const float value : {1.0F, 2.0F}) submit(row({value}));
  EXPECT_FALSE(workers.run_all());
  for (const float value : {3.0F, 4.0F}) submit(row({value}));
  workers.run_all();
  EXPECT_THAT(toy.runs, ElementsAre(Shape{3, 1}));
  EXPECT_EQ(answers.back(), "");
}

TEST_F(Scheduling, StoppingSendsEveryBatchOnItsWay) {
  policy.queue.delay = {1h};
  submit(row({1}));
  stopping.request_stop();
  workers.run_all();
  EXPECT_THAT(answers, ElementsAre("twice[2]thrice[3]"));
  submit(row({2}));
  workers.run_all();
  EXPECT_EQ(answers.back(), "twice[4]thrice[6]");
}

TEST_F(Scheduling, ACallerWhoLeavesDoesNotWaitOutTheDelay) {
  policy.queue.delay = {1h};
  std::stop_source client;
  Request left = row({1});
  left.cancellation = client.get_token();
  submit(left);
  submit(row({2}));
  client.request_stop();
  submit(left);
  workers.run_all();
  EXPECT_THAT(answers, ElementsAre(HasSubstr("cancelled"), "", HasSubstr("cancelled")));
}

TEST_F(Scheduling, OneAlarmServesTimeoutsDeadlinesAndTheDelay) {
  policy.queue.delay = {20ms};
  policy.queue.order.rules[1].timeout = 1ns;
  WorkerPool pool{1};
  const auto waiting = make_scheduler(pool);
  std::array requests{row({1}), row({2}), row({3})};
  requests[1].priority = 1;
  requests[2].deadline = Clock::now();
  std::array<std::promise<std::string>, 3> outcomes;
  for (auto [request, outcome] : std::views::zip(requests, outcomes)) {
    waiting->submit(request,
                    single_response([&outcome](const auto& answer) { outcome.set_value(describe_answer(answer)); }));
  }
  EXPECT_EQ(outcomes[0].get_future().get(), "twice[2]thrice[3]");
  EXPECT_THAT(outcomes[1].get_future().get(), HasSubstr("timeout"));
  EXPECT_THAT(outcomes[2].get_future().get(), HasSubstr("deadline"));
  alarms.stop();
  pool.finish();
}

class SchedulingOnThreads : public Scheduling, public ::testing::WithParamInterface<SchedulePolicy> {};

INSTANTIATE_TEST_SUITE_P(Policies, SchedulingOnThreads,
                         ::testing::Values(SchedulePolicy{.quick_shapes = {{4, 1}}},
                                           SchedulePolicy{.quick_shapes = {{4, 1}}, .loops_take_turns = true},
                                           SchedulePolicy{.queue = {.delay = {50us, {3}}}}),
                         [](const auto& test) {
                           return std::to_array({"Plain", "TakingTurns", "Delayed"})[test.index];
                         });

TEST_P(SchedulingOnThreads, EachCallerGetsItsOwnAnswersExactlyOnce) {
  constexpr int callers = 4;
  constexpr int calls = 500;
  policy = GetParam();
  policy.queue.batch = {.rows = 8, .bytes = 1000};
  WorkerPool pool{3};
  const auto shared = make_scheduler(pool, 3);
  std::atomic<int> right = 0;
  const auto call = [&](int caller) {
    testing::ManualExecutor own_loop;
    for (int index = 0; index < calls; ++index) {
      const int value = index % 50 == 0 ? -1 : caller * calls + index;
      Request request = row({static_cast<float>(value)});
      if (index % 2 == 0) request.caller_loop = &own_loop;
      const auto expected = value < 0 ? "negative" : std::format("twice[{}]thrice[{}]", 2 * value, 3 * value);
      shared->submit(request, single_response([&right, expected](const auto& answer) {
                       right += static_cast<int>(describe_answer(answer) == expected);
                     }));
      if (index % 7 == 0) own_loop.run_all();
    }
    own_loop.run_all();
  };
  {
    std::array<std::jthread, callers> threads;
    for (int caller = 0; caller < callers; ++caller) threads.at(caller) = std::jthread{call, caller};
  }
  stopping.request_stop();
  alarms.stop();
  pool.finish();
  EXPECT_EQ(right, callers * calls);
}

}  // namespace
}  // namespace portico
