#pragma once

#include <csignal>
#include <latch>
#include <stop_token>
#include <thread>

#include "base/clock.h"

namespace portico::cli {

/// Turns SIGINT or SIGTERM into a request to stop. A second signal ends the process at once, and so does the passing of
/// `patience`, since nothing can interrupt an engine. Make it before any other thread, so that they all inherit its
/// mask.
class StopSignal {
 public:
  explicit StopSignal(Duration patience);
  ~StopSignal();

  auto token() const -> std::stop_token { return received_.get_token(); }
  void wait() const { has_come_.wait(); }

 private:
  void watch(const std::stop_token& done, Duration patience);
  auto await_signal(TimePoint deadline) const -> int;

  sigset_t signals_{};
  std::stop_source received_;
  std::latch has_come_{1};
  std::jthread watcher_;
};

}  // namespace portico::cli
