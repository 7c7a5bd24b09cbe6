#include "cli/stop_signal.h"

#include <cstdlib>
#include <ctime>

#include <absl/time/time.h>
#include <pthread.h>

#include "base/log.h"

namespace portico::cli {

// Blocked signals reach process 1 too, which ignores any that it neither blocks nor handles.
StopSignal::StopSignal(Duration patience) {
  sigemptyset(&signals_);
  sigaddset(&signals_, SIGINT);
  sigaddset(&signals_, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  watcher_ = std::jthread{[this, patience](const std::stop_token& done) { watch(done, patience); }};
}

StopSignal::~StopSignal() {
  watcher_.request_stop();
  pthread_kill(watcher_.native_handle(), SIGINT);
}

void StopSignal::watch(const std::stop_token& done, Duration patience) {
  const int first = await_signal(never);
  if (done.stop_requested()) return;
  received_.request_stop();
  has_come_.count_down();

  // `timeout` signals a process and then its group, which is one request to stop.
  const TimePoint start = Clock::now();
  int second = await_signal(start + patience);
  if (second == first && !done.stop_requested() && Clock::now() < start + std::chrono::milliseconds{100})
    second = await_signal(start + patience);
  if (done.stop_requested()) return;
  if (second != 0) std::_Exit(128 + second);
  log::warning("a model is still busy after --drain-timeout; stopping without it");
  std::_Exit(0);
}

/// 0 if none comes.
auto StopSignal::await_signal(TimePoint deadline) const -> int {
  for (TimePoint now = Clock::now(); now < deadline; now = Clock::now()) {
    const timespec left = absl::ToTimespec(absl::FromChrono(deadline - now));
    if (const int signal = sigtimedwait(&signals_, nullptr, &left); signal > 0) return signal;
  }
  return 0;
}

}  // namespace portico::cli
