#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "support/manual_executor.h"
#include "transport/router.h"
#include "transport/session.h"

namespace portico::testing {

/// A connection with no socket, on a clock that only the test moves.
class FakeConnection final : public transport::Link {
 public:
  using MakeSession = std::unique_ptr<transport::Session> (*)(transport::Link&, const transport::Services&);

  FakeConnection(MakeSession make, const transport::Router& router, transport::Limits limits = {},
                 std::size_t capacity = 64UZ << 20)
      : budget{capacity}, services_{router, budget, workers_, limits}, session{make(*this, services_)} {}

  /// Gives the session as much as it will take, and returns how much that was.
  auto receive(std::string_view text) -> std::size_t {
    Bytes rest = as_bytes(text);
    std::array<std::byte, 20'000> scratch{};
    while (!rest.empty() && session->wants_input()) {
      const MutableBytes space = session->read_space(scratch);
      const Bytes part = take_up_to(rest, space.size());
      std::ranges::copy(part, space.begin());
      session->on_read(space.first(part.size()));
      settle();
    }
    return text.size() - rest.size();
  }

  auto take_output() -> std::string {
    settle();
    const std::string text = output_.to_string();
    output_.drop(output_.size());
    return text;
  }

  void pass_time(Duration duration) {
    now_ += duration;
    if (now_ < alarm_) return;
    alarm_ = never;
    session->on_timer();
  }

  auto loop() -> transport::Loop& override { return executor_; }
  auto output() -> ByteQueue& override { return output_; }
  auto now() const -> TimePoint override { return now_; }
  void wake() override { is_woken_ = true; }
  void wake_at(TimePoint time) override { alarm_ = std::min(alarm_, time); }

  ByteBudget budget;

 private:
  void settle() {
    do {
      is_woken_ = false;
      session->advance();
    } while (executor_.run_all() || is_woken_);
  }

  ManualExecutor executor_;
  Lane workers_{executor_, 1};
  transport::Services services_;
  ByteQueue output_;
  TimePoint now_ = Clock::now();
  TimePoint alarm_ = never;
  bool is_woken_ = false;

 public:
  std::unique_ptr<transport::Session> session;
};

}  // namespace portico::testing
