#include "capi/gate.h"

namespace portico::capi {

auto Gate::enter() -> Pass {
  // The count never rises once it is closed, so exactly one thread sees it reach zero.
  std::uint64_t state = state_;
  while ((state & closed) == 0) {
    if (state_.compare_exchange_weak(state, state + 1)) return Pass{this};
  }
  return nullptr;
}

void Gate::leave() {
  if (--state_ == closed) report_empty();
}

void Gate::close() {
  if (state_.fetch_or(closed) == 0) report_empty();
}

void Gate::report_empty() {
  const std::scoped_lock lock{mutex_};  // Held while notifying, since whoever wakes may destroy the gate.
  is_empty_ = true;
  emptied_.notify_all();
}

void Gate::await_empty(TimePoint deadline) {
  std::unique_lock lock{mutex_};
  const auto is_empty = [this] { return is_empty_; };
  if (deadline == never) {
    emptied_.wait(lock, is_empty);
  } else {
    emptied_.wait_until(lock, deadline, is_empty);
  }
}

}  // namespace portico::capi
