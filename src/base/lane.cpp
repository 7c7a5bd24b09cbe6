#include "base/lane.h"

#include <utility>

namespace portico {

void Lane::post(Task task) {
  const std::scoped_lock lock{mutex_};
  if (free_places_ == 0) {
    waiting_.push_back(std::move(task));
    return;
  }
  --free_places_;
  enter(std::move(task));
}

void Lane::enter(Task task) {
  pool_.post([this, task = std::move(task)] mutable {
    task();
    const std::scoped_lock lock{mutex_};
    if (waiting_.empty()) {
      ++free_places_;
      return;
    }
    enter(std::move(waiting_.front()));
    waiting_.pop_front();
  });
}

}  // namespace portico
