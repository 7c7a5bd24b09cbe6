#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/clock.h"
#include "base/executor.h"

namespace portico {

/// The one thread on which models are loaded and freed, so that no worker or I/O thread waits for either.
class LoaderThread {
 public:
  ~LoaderThread() { finish(); }

  /// Callable from any thread. Once the thread has finished, the task runs on the caller's instead.
  void post(Task task);

  /// Runs `task` when nothing else waits, at `time` or later, in place of any that was set before.
  /// Call it from a task.
  void set_timer(TimePoint time, Task task);

  /// Runs what has been posted, but not the timer's task.
  void finish();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Task> tasks_;
  bool finishing_ = false;
  bool finished_ = false;
  TimePoint timer_ = never;
  Task timer_task_;
  std::thread thread_{[this] { work(); }};
};

}  // namespace portico
