#pragma once

#include <deque>
#include <utility>

#include "transport/return_path.h"

namespace portico::testing {

/// Stands in for a loop or a pool. Tasks run only when the test says so, on its own thread.
class ManualExecutor final : public transport::Loop {
 public:
  void post(Task task) override { tasks_.push_back(std::move(task)); }
  auto is_current() const -> bool override { return true; }

  auto run_one() -> bool {
    if (tasks_.empty()) return false;
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    task();
    return true;
  }

  /// True if there was anything to run.
  auto run_all() -> bool {
    const bool had_tasks = !tasks_.empty();
    while (run_one()) {
    }
    return had_tasks;
  }

 private:
  std::deque<Task> tasks_;
};

}  // namespace portico::testing
