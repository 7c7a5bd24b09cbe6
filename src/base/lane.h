#pragma once

#include <deque>
#include <mutex>

#include "base/executor.h"

namespace portico {

/// One kind of work on a shared pool. However many of its tasks wait, only `width` stand in the pool's line at a time,
/// so other work gets its turn between them. It must outlive the pool's threads. Callable from any thread.
class Lane final : public Executor {
 public:
  Lane(Executor& pool, unsigned width) : pool_{pool}, free_places_{width} {}

  void post(Task task) override;

 private:
  void enter(Task task);

  Executor& pool_;
  std::mutex mutex_;
  std::deque<Task> waiting_;
  unsigned free_places_;
};

}  // namespace portico
