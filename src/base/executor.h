#pragma once

#include <functional>

namespace portico {

using Task = std::move_only_function<void()>;

/// Somewhere that tasks run.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Never blocks, and never runs the task before returning.
  virtual void post(Task task) = 0;
};

}  // namespace portico
