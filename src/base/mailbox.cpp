#include "base/mailbox.h"

#include <ranges>
#include <utility>

#include <sys/eventfd.h>

namespace portico {

auto Mailbox::open() -> Result<std::shared_ptr<Mailbox>> {
  PORTICO_ASSIGN(Descriptor bell,
                 Descriptor::checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make a descriptor to wake a thread"));
  return std::make_shared<Mailbox>(std::move(bell));
}

void Mailbox::post(Task task) {
  std::unique_lock lock{mutex_};
  if (is_closed_) return;
  tasks_.push_back(std::move(task));
  if (tasks_.size() > 1) return;
  lock.unlock();
  eventfd_write(bell_.get(), 1);
}

void Mailbox::run_all() {
  eventfd_t rings = 0;
  eventfd_read(bell_.get(), &rings);
  std::vector<Task> tasks;
  move_to(tasks);
  for (Task& task : tasks) task();
}

void Mailbox::move_to(std::vector<Task>& tasks) {
  const std::scoped_lock lock{mutex_};
  tasks.append_range(std::views::as_rvalue(tasks_));
  tasks_.clear();
}

void Mailbox::close() {
  std::vector<Task> dropped;  // After the lock, since what they hold may post as it goes.
  const std::scoped_lock lock{mutex_};
  is_closed_ = true;
  dropped.swap(tasks_);
}

}  // namespace portico
