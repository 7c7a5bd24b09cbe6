#include "serving/work_queue.h"

#include <memory>
#include <new>
#include <optional>
#include <span>
#include <stop_token>
#include <utility>
#include <vector>

#include "serving/single_response.h"
#include "support/manual_executor.h"
#include "support/results.h"

namespace portico {
namespace {

using ::testing::ElementsAre;

class Queueing : public ::testing::Test {
 protected:
  auto make_queue(std::size_t length, WorkQueue::Serve serve) -> std::shared_ptr<WorkQueue> {
    return std::make_shared<WorkQueue>(QueueResources{workers, alarms_, 1, length}, QueuePolicy{}, std::move(serve));
  }

  auto job(std::stop_token cancellation = {}) -> Job {
    return {.request = {.cancellation = std::move(cancellation)},
            .sink = single_response([this](const Result<Response>& answer) {
              outcomes.push_back(answer ? std::nullopt : std::optional{answer.error().code});
            })};
  }

  testing::ManualExecutor workers;
  std::vector<std::optional<Errc>> outcomes;

 private:
  AlarmClock alarms_;
};

TEST_F(Queueing, ItGoesOnAfterABatchRunsOutOfMemory) {
  const auto queue = make_queue(8, [this](std::span<Job> jobs) {
    if (outcomes.empty()) throw std::bad_alloc{};
    for (Job& one : jobs) one.end(Response{}, {});
  });
  for (int count = 0; count < 2; ++count) {
    queue->push(job());
    workers.run_all();
  }
  EXPECT_THAT(outcomes, ElementsAre(Errc::unavailable, std::nullopt));
}

TEST_F(Queueing, ALongQueueSoonFindsThePlaceOfAJobThatWasCancelled) {
  const auto queue = make_queue(1024, [](std::span<Job>) {});
  std::stop_source leaving;
  queue->push(job(leaving.get_token()));
  while (queue->check_room()) queue->push(job());
  leaving.request_stop();
  int refusals = 0;
  while (!queue->check_room()) ASSERT_LE(++refusals, 32);
  EXPECT_THAT(outcomes, ElementsAre(Errc::cancelled));
}

TEST(SingleReply, SaysSoIfEncodingRunsOutOfMemory) {
  ByteBudget budget{100};
  Result<void> sent;
  const auto sink = single_reply(Lease{budget}, [&](const Result<Response>& answer) {
    if (answer) throw std::bad_alloc{};
    sent = Failure{answer.error()};
  });
  sink->deliver({});
  sink->complete({});
  EXPECT_EQ(sent, Result<void>{no_memory()});
}

TEST(SingleReply, FreesTheRoomOfTheRequestAndItsOutputsFirst) {
  ByteBudget budget{100};
  Lease request{budget};
  request.force(50);
  std::optional<std::size_t> held;
  const auto sink = single_reply(std::move(request), [&](const Result<Response>& answer) {
    held = budget.used();
    EXPECT_THAT(answer->outputs[0].tensor.values<float>(), ElementsAre(1, 2));
  });
  Tensor output = with_lease(make_tensor<float>(DType::f32, {2}, std::vector{1.F, 2.F}), Lease{budget});
  sink->deliver({.outputs = {{"y", with_lease(std::move(output), Lease{budget})}}});
  ASSERT_EQ(budget.used(), 66);
  sink->complete({});
  EXPECT_EQ(held, 0);
}

}  // namespace
}  // namespace portico
