#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/descriptor.h"
#include "base/executor.h"

namespace portico {

/// Tasks for a thread that sleeps in `poll` or `epoll_wait`. Any thread may post.
class Mailbox final : public Executor {
 public:
  static auto open() -> Result<std::shared_ptr<Mailbox>>;
  explicit Mailbox(Descriptor bell) : bell_{std::move(bell)} {}

  /// Becomes readable when the first task comes.
  auto descriptor() const -> int { return bell_.get(); }

  void post(Task task) override;
  void run_all();

  /// Appends the tasks that wait. The descriptor stays readable, which spares a system call where only edges are heard.
  void move_to(std::vector<Task>& tasks);

  /// Drops the tasks that wait, and all later ones.
  void close();

 private:
  Descriptor bell_;
  std::mutex mutex_;
  std::vector<Task> tasks_;
  bool is_closed_ = false;
};

}  // namespace portico
