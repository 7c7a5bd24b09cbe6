#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "base/clock.h"
#include "base/executor.h"

namespace portico {

/// Runs short tasks at set times, on a thread of its own, since every worker may be busy. Callable from any thread.
class AlarmClock {
 public:
  ~AlarmClock() { stop(); }

  /// Each owner has one alarm, so this replaces any that `owner` set before.
  void set(const void* owner, TimePoint time, Task task);

  /// Ends the thread. Alarms that have not rung never will.
  void stop();

 private:
  struct Alarm {
    TimePoint time;
    Task task;
  };

  void watch();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<const void*, Alarm> alarms_;
  bool stopping_ = false;
  std::thread thread_{[this] { watch(); }};
};

}  // namespace portico
