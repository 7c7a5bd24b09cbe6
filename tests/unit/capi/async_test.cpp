#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <latch>

#include "capi/embedded.h"

namespace portico::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

/// With one worker, so that a test can make requests wait.
struct Async : ::testing::Test {
  Handle<portico_server> owner = serve({generated("plus_1"), generated("lookup")}, {{"threads", 1}, {"max-queue", 3}});
  portico_server* server = owner.get();
  Handle<portico_request> request = plus_request();
};

TEST_F(Async, AnswersOnAnotherThreadAfterTheRequestIsFreed) {
  BusyWorker busy{server, request.get()};
  Floats buffer(2);
  must(portico_request_set_output_buffer(request.get(), "y", buffer.data(), 8));
  std::promise<std::thread::id> thread;
  must(send(server, request.get(), [&](Answer) { thread.set_value(std::this_thread::get_id()); }));
  request.reset();
  busy.release();
  EXPECT_NE(thread.get_future().get(), std::this_thread::get_id());
  EXPECT_EQ(buffer, (Floats{11, 21}));
  owner.reset();
}

TEST_F(Async, ReturnsEarlyFailuresAndNeverCallsBackForThem) {
  const auto refusal_of = [&](const portico_request* sent) {
    portico_call* call = nullptr;
    Verdict verdict = verdict_of(send(server, sent, [](Answer) { ADD_FAILURE(); }, &call));
    EXPECT_EQ(call, nullptr);
    return verdict;
  };
  EXPECT_THAT(refusal_of(plus_request("minus").get()), says(PORTICO_NOT_FOUND, "no model 'minus'"));
  EXPECT_THAT(refusal_of(request_for("plus_1").get()), says(PORTICO_INVALID_ARGUMENT, "input 'x' is missing"));

  const BusyWorker busy{server, request.get()};
  for (int waiting = 0; waiting < 3; ++waiting) answer_to(server, request.get());
  EXPECT_THAT(refusal_of(request.get()), says(PORTICO_UNAVAILABLE, "waiting"));
}

TEST_F(Async, CallsBackWithTheWholeOfALateError) {
  const std::int64_t past_the_end = 3;
  const auto lookup = request_for("lookup");
  must(portico_request_set_input(lookup.get(), "index", PORTICO_TYPE_INT64, Sizes{1}.data(), 1, &past_the_end, 8));
  EXPECT_THAT(answer_to(server, lookup.get()).get().verdict(), says(PORTICO_INVALID_ARGUMENT, "model 'lookup'"));

  float small = 0;
  must(portico_request_set_output_buffer(request.get(), "y", &small, sizeof small));
  EXPECT_EQ(portico_error_needed_size(answer_to(server, request.get()).get().error.get()), 8);
}

TEST_F(Async, CancelsOnlyTheCallNamed) {
  BusyWorker busy{server, request.get()};
  portico_call* call = nullptr;
  auto cancelled = answer_to(server, request.get(), &call);
  auto kept = answer_to(server, request.get());
  portico_call_cancel(call);
  portico_call_free(call);
  busy.release();
  EXPECT_THAT(cancelled.get().verdict(), says(PORTICO_CANCELLED, "cancelled"));
  EXPECT_EQ(floats_of(kept.get().response), (Floats{11, 21}));
}

TEST_F(Async, NeverCallsBackInsideTheCallThatSweepsItFromAFullQueue) {
  const BusyWorker busy{server, request.get()};
  std::atomic<int> called_back = 0;
  for (int waiting = 0; waiting < 3; ++waiting) {
    const auto count = [&called_back, sender = std::this_thread::get_id()](Answer) {
      EXPECT_NE(std::this_thread::get_id(), sender);
      ++called_back;
    };
    portico_call* call = nullptr;
    must(send(server, request.get(), count, &call));
    portico_call_cancel(call);
    portico_call_free(call);
  }
  answer_to(server, request.get());
  EXPECT_TRUE(eventually([&] { return called_back == 3; }));
}

TEST_F(Async, EndsAWaitingCallAtItsDeadline) {
  const BusyWorker busy{server, request.get()};
  must(portico_request_set_timeout(request.get(), 0.2));
  EXPECT_THAT(answer_to(server, request.get()).get().verdict(), says(PORTICO_DEADLINE_EXCEEDED, "deadline"));
  must(portico_request_set_timeout(request.get(), 0));
  EXPECT_THAT(try_infer(server, request.get()), says(PORTICO_DEADLINE_EXCEEDED, "deadline"));
}

TEST_F(Async, ServesByPriority) {
  BusyWorker busy{server, request.get()};
  std::vector<int> order;
  for (const int priority : {0, 2, 1}) {
    must(portico_request_set_priority(request.get(), priority));
    must(send(server, request.get(), [&order, priority](Answer) { order.push_back(priority); }));
  }
  busy.release();
  must(portico_server_stop(server, INFINITY));
  EXPECT_THAT(order, ElementsAre(1, 2, 0));
}

TEST_F(Async, LetsACallbackSendTheNextRequest) {
  Floats values{0, 0};
  set_floats(request.get(), "x", {1, 2}, values);
  std::latch done{1};
  const std::function<void(Answer)> next = [&](Answer answer) {
    std::ranges::copy(floats_of(answer.response), values.begin());
    if (values[0] < 100) {
      must(send(server, request.get(), std::cref(next)));
    } else {
      done.count_down();
    }
  };
  must(send(server, request.get(), std::cref(next)));
  done.wait();
  owner.reset();
  EXPECT_EQ(values, (Floats{100, 100}));
}

TEST_F(Async, RefusesCallsThatCouldDeadlockInsideACallback) {
  std::vector<Verdict> verdicts;
  portico_state state{};
  must(send(server, request.get(), [&](Answer) {
    portico_server* another = nullptr;
    verdicts = {try_infer(server, request.get()),
                verdict_of(portico_server_new(nullptr, &another)),
                verdict_of(portico_server_add_source(server, generated("plus_2").c_str())),
                verdict_of(portico_server_listen(server, "127.0.0.1", 0, nullptr)),
                verdict_of(portico_server_load(server, "plus_1")),
                verdict_of(portico_server_unload(server, "plus_1")),
                verdict_of(portico_server_reload(server)),
                verdict_of(portico_server_stop(server, 0)),
                verdict_of(portico_server_free(server))};
    state = state_of(server, "plus_1");
  }));
  must(portico_server_stop(server, INFINITY));
  EXPECT_EQ(verdicts.size(), 9);
  EXPECT_THAT(verdicts, Each(says(PORTICO_WRONG_STATE, "inside a callback")));
  EXPECT_EQ(state, PORTICO_STATE_SERVING);
}

TEST_F(Async, HoldsItsVersionThroughAnUnload) {
  BusyWorker busy{server, request.get()};
  auto waiting = answer_to(server, request.get());
  must(portico_server_unload(server, "plus_1"));
  EXPECT_EQ(state_of(server, "plus_1"), PORTICO_STATE_UNLOADING);
  EXPECT_THAT(try_infer(server, request.get()), says(PORTICO_NOT_FOUND, "not loaded"));
  busy.release();
  EXPECT_EQ(floats_of(waiting.get().response), (Floats{11, 21}));
  EXPECT_TRUE(eventually([&] { return state_of(server, "plus_1") == PORTICO_STATE_UNLOADED; }));
}

TEST_F(Async, StoppingFinishesWhatWasAccepted) {
  BusyWorker busy{server, request.get()};
  auto waiting = answer_to(server, request.get());
  std::jthread stopper{[&] { must(portico_server_stop(server, INFINITY)); }};
  EXPECT_TRUE(eventually([&] { return !portico_server_is_ready(server); }));
  EXPECT_THAT(try_infer(server, request.get()), says(PORTICO_WRONG_STATE, "stopped"));
  busy.release();
  stopper.join();
  ASSERT_EQ(waiting.wait_for(std::chrono::seconds{0}), std::future_status::ready);
  EXPECT_EQ(floats_of(waiting.get().response), (Floats{11, 21}));
}

TEST_F(Async, StoppingCancelsWhatStillWaitsAtItsDeadline) {
  BusyWorker busy{server, request.get()};
  portico_call* call = nullptr;
  auto plain = answer_to(server, request.get());
  auto with_handle = answer_to(server, request.get(), &call);
  portico_call_free(call);
  // When this one expires, the queue is swept of all that has been cancelled.
  must(portico_request_set_timeout(request.get(), 1));
  answer_to(server, request.get());
  const std::jthread stopper{[&] { must(portico_server_stop(server, 0)); }};
  EXPECT_THAT(plain.get().verdict(), says(PORTICO_CANCELLED, "cancelled"));
  EXPECT_THAT(with_handle.get().verdict(), says(PORTICO_CANCELLED, "cancelled"));
  busy.release();
}

}  // namespace
}  // namespace portico::testing
