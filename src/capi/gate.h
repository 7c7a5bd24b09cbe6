#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

#include "base/clock.h"

namespace portico::capi {

/// Counts the calls in flight, so that they can be waited for. While it is open, passing takes no lock.
/// Callable from any thread. It may be destroyed as soon as it has been seen empty.
class Gate {
 public:
  struct Leave {
    void operator()(Gate* gate) const { gate->leave(); }
  };
  using Pass = std::unique_ptr<Gate, Leave>;

  /// Null once it is closed.
  auto enter() -> Pass;

  void close();
  auto is_closed() const -> bool { return (state_ & closed) != 0; }

  /// Waits until it is closed and every pass is gone, or until `deadline`.
  void await_empty(TimePoint deadline = never);

 private:
  static constexpr std::uint64_t closed = std::uint64_t{1} << 63;

  void leave();
  void report_empty();

  std::atomic<std::uint64_t> state_ = 0;  ///< The number of passes, and `closed`.
  std::mutex mutex_;
  std::condition_variable emptied_;
  bool is_empty_ = false;
};

}  // namespace portico::capi
