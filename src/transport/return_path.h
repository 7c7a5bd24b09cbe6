#pragma once

#include <stop_token>
#include <utility>

#include "base/executor.h"

namespace portico::transport {

/// The thread that a connection lives on. Any thread may post to it; its own posts run at the end of the turn.
class Loop : public Executor {
 public:
  virtual auto is_current() const -> bool = 0;
};

/// The way back from any thread to an object that lives on a loop, and that goes when its client does.
template <class Receiver>
class ReturnPath {
 public:
  /// `gone` must be signalled on the loop's thread, before the receiver is destroyed.
  ReturnPath(Loop& loop, Receiver& receiver, std::stop_token gone)
      : loop_{&loop}, receiver_{&receiver}, gone_{std::move(gone)} {}

  auto loop() const -> Loop& { return *loop_; }
  auto gone() const -> const std::stop_token& { return gone_; }

  /// Calls `action(receiver)` on the loop, later, unless the receiver has gone by then.
  template <class Action>
  void post(Action action) const {
    loop_->post([path = *this, action = std::move(action)] mutable { path.run(action); });
  }

  /// As `post`, but at once if this is the loop's thread.
  template <class Action>
  void dispatch(Action action) const {
    if (loop_->is_current()) {
      run(action);
    } else {
      post(std::move(action));
    }
  }

 private:
  template <class Action>
  void run(Action& action) const {
    if (!gone_.stop_requested()) action(*receiver_);
  }

  Loop* loop_;
  Receiver* receiver_;
  std::stop_token gone_;
};

}  // namespace portico::transport
