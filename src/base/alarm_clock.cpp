#include "base/alarm_clock.h"

#include <algorithm>
#include <utility>

namespace portico {

void AlarmClock::set(const void* owner, TimePoint time, Task task) {
  const std::scoped_lock lock{mutex_};
  alarms_.insert_or_assign(owner, Alarm{time, std::move(task)});
  changed_.notify_one();
}

void AlarmClock::stop() {
  {
    const std::scoped_lock lock{mutex_};
    stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void AlarmClock::watch() {
  std::unique_lock lock{mutex_};
  while (!stopping_) {
    const auto next = std::ranges::min_element(alarms_, {}, [](const auto& entry) { return entry.second.time; });
    if (next == alarms_.end()) {
      changed_.wait(lock);
    } else if (const TimePoint time = next->second.time; Clock::now() < time) {
      changed_.wait_until(lock, time);
    } else {
      Task task = std::move(alarms_.extract(next).mapped().task);
      lock.unlock();
      task();
      lock.lock();
    }
  }
}

}  // namespace portico
