#include <atomic>
#include <functional>
#include <mutex>

#include "capi/embedded.h"
#include "repository/in_folder.h"

namespace portico::testing {
namespace {

using ::testing::AnyOf;
using ::testing::Each;
using ::testing::IsEmpty;
using ::testing::Key;

auto amount_of(std::int64_t version) -> std::int64_t { return 1 + version % 3; }

/// Sends requests to "plus", each with its own values and buffer, and checks that each ends once and rightly.
class Traffic {
 public:
  using Counts = std::map<portico_code, int>;

  explicit Traffic(portico_server* server) : server_{server} {}

  /// If the request is accepted, `then` is called after its answer.
  auto send_one(std::function<void()> then = {}, portico_call** call = nullptr) -> bool {
    const auto work = std::make_shared<Work>(next_++);
    ++unanswered_;
    const auto on_answer = [this, work, then = std::move(then)](Answer answer) {
      if (answer.response) check(*work, answer.response);
      if (answer.error) count(failures_, answer.verdict().code);
      if (then) then();
      --unanswered_;
    };
    const Verdict verdict = verdict_of(send(server_, work->request().get(), on_answer, call));
    if (verdict.code == PORTICO_OK) return true;
    count(refusals_, verdict.code);
    --unanswered_;
    return false;
  }

  /// Each callback sends the next, until one is refused.
  void start_chain() {
    if (next_ < most_requests && !ending_) send_one([this] { start_chain(); });
  }

  /// Blocking calls, until the server stops or the traffic ends.
  void call_in_a_loop() {
    while (next_ < most_requests && !ending_) {
      Work work{next_++};
      Handle<portico_response> response;
      const Verdict verdict = verdict_of(portico_infer(server_, work.request().get(), std::out_ptr(response)));
      response ? check(work, response) : count(refusals_, verdict.code);
      if (verdict.code == PORTICO_WRONG_STATE) return;
      std::this_thread::yield();
    }
  }

  void await_more(int answers) const {
    EXPECT_TRUE(eventually([this, goal = right_ + answers] { return right_ >= goal || next_ >= most_requests; }));
  }

  void end() {
    ending_ = true;
    EXPECT_TRUE(eventually([this] { return unanswered_ == 0; }));
  }

  // Read these once nothing is in flight.
  auto unanswered() const -> int { return unanswered_; }
  auto right() const -> int { return right_; }
  auto refusals() const -> const Counts& { return refusals_; }
  auto failures() const -> const Counts& { return failures_; }

 private:
  static constexpr int most_requests = 2'000'000;

  struct Work {
    explicit Work(int number) : input{static_cast<float>(number), static_cast<float>(-number)} {}

    auto request() -> Handle<portico_request> {
      auto made = request_for("plus");
      set_floats(made.get(), "x", {1, 2}, input);
      must(portico_request_set_output_buffer(made.get(), "y", output.data(), sizeof output));
      return made;
    }

    std::array<float, 2> input;
    std::array<float, 2> output{};
  };

  void check(const Work& work, const Handle<portico_response>& response) {
    const auto amount = static_cast<float>(amount_of(portico_response_version(response.get())));
    EXPECT_EQ(work.output, (std::array{work.input[0] + amount, work.input[1] + amount}));
    ++right_;
  }

  void count(Counts& counts, portico_code code) {
    const std::scoped_lock lock{mutex_};
    ++counts[code];
  }

  portico_server* server_;
  std::atomic<int> next_ = 0;
  std::atomic<int> unanswered_ = 0;
  std::atomic<int> right_ = 0;
  std::atomic<bool> ending_ = false;
  std::mutex mutex_;
  Counts refusals_;
  Counts failures_;
};

struct Stress : InFolder {
  Stress() { publish_plus(1, amount_of(1)); }

  static auto start() -> Handle<portico_server> { return serve({"plus"}, {{"threads", 3}}); }
};

TEST_F(Stress, NoCallFailsWhileVersionsAreReplaced) {
  const auto server = start();
  Traffic traffic{server.get()};
  for (int chain = 0; chain < 16; ++chain) traffic.start_chain();
  std::jthread blocking{[&] { traffic.call_in_a_loop(); }};
  for (int version = 2; version <= 12; ++version) {
    publish_plus(version, amount_of(version));
    must(portico_server_reload(server.get()));
    EXPECT_EQ(portico_response_version(infer(server.get(), plus_request("plus").get()).get()), version);
    traffic.await_more(100);
  }
  traffic.end();
  blocking.join();
  EXPECT_THAT(traffic.refusals(), IsEmpty());
  EXPECT_THAT(traffic.failures(), IsEmpty());
}

TEST_F(Stress, EveryAcceptedCallSucceedsWhileItsModelIsUnloaded) {
  const auto server = start();
  Traffic traffic{server.get()};
  for (int round = 0; round < 12; ++round) {
    for (int chain = 0; chain < 16; ++chain) traffic.start_chain();
    traffic.await_more(100);
    must(portico_server_unload(server.get(), "plus"));
    must(portico_server_load(server.get(), "plus"));
  }
  traffic.end();
  EXPECT_THAT(traffic.refusals(), Each(Key(AnyOf(PORTICO_NOT_FOUND, PORTICO_UNAVAILABLE))));
  EXPECT_THAT(traffic.failures(), IsEmpty());
}

TEST_F(Stress, EveryCallEndsOnceWhileAnotherThreadCancelsIt) {
  constexpr int calls = 200;
  const auto server = start();
  Traffic traffic{server.get()};
  for (int round = 0; round < 10; ++round) {
    std::array<std::atomic<portico_call*>, calls> handles{};
    const std::jthread canceller{[&handles] {
      for (auto& handle : handles) {
        while (!handle) std::this_thread::yield();
        portico_call_cancel(handle);
        portico_call_free(handle);
      }
    }};
    for (auto& handle : handles) {
      portico_call* call = nullptr;
      while (!traffic.send_one({}, &call)) std::this_thread::yield();  // The queue is full.
      handle = call;
    }
  }
  traffic.end();
  Traffic::Counts failures = traffic.failures();
  EXPECT_THAT(failures, Each(Key(PORTICO_CANCELLED)));
  EXPECT_EQ(traffic.right() + failures[PORTICO_CANCELLED], 10 * calls);
}

TEST_F(Stress, NoCallbackOutlivesAServerThatIsStoppedOrFreed) {
  for (int round = 0; round < 16; ++round) {
    auto server = start();
    Traffic traffic{server.get()};
    for (int chain = 0; chain < 32; ++chain) traffic.start_chain();
    if (round % 2 == 0) {
      const std::jthread blocking{[&] { traffic.call_in_a_loop(); }};
      const std::jthread loading{[&] {
        publish_plus(round + 2, amount_of(round + 2));
        EXPECT_THAT(verdict_of(portico_server_reload(server.get())).code, AnyOf(PORTICO_OK, PORTICO_WRONG_STATE));
      }};
      traffic.await_more(50);
      const std::jthread also_stopping{[&] { must(portico_server_stop(server.get(), 0.001)); }};
      must(portico_server_stop(server.get(), 0));
    } else {
      traffic.await_more(50);
      server.reset();
    }
    EXPECT_EQ(traffic.unanswered(), 0);
    EXPECT_THAT(traffic.refusals(), Each(Key(AnyOf(PORTICO_WRONG_STATE, PORTICO_CANCELLED))));
    EXPECT_THAT(traffic.failures(), Each(Key(PORTICO_CANCELLED)));
  }
}

}  // namespace
}  // namespace portico::testing
