#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/byte_budget.h"
#include "base/executor.h"

namespace portico {

/// One kind of work on a shared pool. However many of its tasks wait, only `width` stand in the pool's line at a time,
/// so other work gets its turn between them. The rest wait in named lines, which take turns too.
/// It must outlive the pool's threads. Callable from any thread.
class Lane final : public Executor {
 public:
  /// What a task that may be refused or dropped says of itself.
  struct Claim {
    std::string_view line;
    std::size_t bytes = 0;  ///< That it holds while it waits.
    std::stop_token cancellation;
  };

  /// Each line holds up to `max_waiting` tasks, and its share of the budget.
  Lane(Executor& pool, unsigned width, std::size_t max_waiting = std::numeric_limits<std::size_t>::max(),
       const ByteBudget* budget = nullptr)
      : pool_{pool}, max_waiting_{max_waiting}, budget_{budget}, free_places_{width} {}

  void post(Task task) override;

  /// Fails if the line is full. A task that is cancelled while it waits is dropped.
  auto try_post(Claim claim, Task task) -> Result<void>;

  auto waiting_in(std::string_view line) const -> std::size_t;

 private:
  struct Waiting {
    Task task;
    std::size_t bytes;
    std::stop_token cancellation;
  };
  struct Line {
    std::deque<Waiting> tasks;
    std::size_t bytes = 0;
  };

  // These need the lock.
  auto check_room(const Line& line) const -> Result<void>;
  void join(Claim claim, Task task);
  auto take_next() -> Waiting;
  void enter(Task task);

  void pass_on_place();

  Executor& pool_;
  std::size_t max_waiting_;
  const ByteBudget* budget_;

  mutable std::mutex mutex_;
  std::map<std::string, Line, std::less<>> lines_;  // None is empty.
  std::string last_served_;
  unsigned free_places_;
};

}  // namespace portico
