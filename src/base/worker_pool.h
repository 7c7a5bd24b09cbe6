#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "base/executor.h"

namespace portico {

/// The threads that do all heavy work, in order of arrival. Idle threads sleep.
class WorkerPool final : public Executor {
 public:
  explicit WorkerPool(unsigned threads);
  ~WorkerPool() override { finish(); }

  auto size() const -> unsigned { return static_cast<unsigned>(threads_.size()); }

  /// Callable from any thread.
  void post(Task task) override;

  /// Sets aside the cores of `count` sleeping workers that no task is waiting for, if there are that many. It only
  /// keeps borrowers from each other: a task that comes later still wakes its worker.
  auto try_borrow(unsigned count) -> bool;
  void give_back(unsigned count);

  /// Runs what has been posted, and whatever that posts, then ends the threads.
  void finish();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Task> tasks_;
  unsigned working_ = 0;
  unsigned lent_ = 0;
  bool finishing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace portico
