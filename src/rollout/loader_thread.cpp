#include "rollout/loader_thread.h"

#include <utility>

#include <pthread.h>

namespace portico {

void LoaderThread::post(Task task) {
  if (const std::scoped_lock lock{mutex_}; !finished_) {
    tasks_.push_back(std::move(task));
    wake_.notify_one();
    return;
  }
  task();
}

void LoaderThread::set_timer(TimePoint time, Task task) {
  timer_ = time;
  timer_task_ = std::move(task);
}

void LoaderThread::finish() {
  {
    const std::scoped_lock lock{mutex_};
    finishing_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void LoaderThread::work() {
  pthread_setname_np(pthread_self(), "portico-loader");
  while (true) {
    Task task;
    std::unique_lock lock{mutex_};
    const auto is_called = [this] { return !tasks_.empty() || finishing_; };
    if (timer_ == never) wake_.wait(lock, is_called);  // A timed wait would overflow.
    if (!wake_.wait_until(lock, timer_, is_called)) {
      timer_ = never;
      task = std::move(timer_task_);
    } else if (tasks_.empty()) {
      finished_ = true;
      return;
    } else {
      task = std::move(tasks_.front());
      tasks_.pop_front();
    }
    lock.unlock();
    task();
  }
}

}  // namespace portico
