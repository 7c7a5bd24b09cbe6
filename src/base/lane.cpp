#include "base/lane.h"

#include <new>
#include <utility>
#include <vector>

#include "base/log.h"

namespace portico {

void Lane::post(Task task) {
  const std::scoped_lock lock{mutex_};
  join({}, std::move(task));
}

auto Lane::try_post(Claim claim, Task task) -> Result<void> {
  std::vector<Task> dropped;  // Destroyed outside the lock.
  const std::scoped_lock lock{mutex_};
  if (const auto found = lines_.find(claim.line); found != lines_.end() && !check_room(found->second)) {
    Line& line = found->second;
    for (Waiting& waiting : line.tasks) {
      if (!waiting.cancellation.stop_requested()) continue;
      line.bytes -= waiting.bytes;
      dropped.push_back(std::exchange(waiting.task, nullptr));
    }
    std::erase_if(line.tasks, [](const Waiting& waiting) { return !waiting.task; });
    PORTICO_TRY(check_room(line));
  }
  join(std::move(claim), std::move(task));
  return {};
}

auto Lane::waiting_in(std::string_view line) const -> std::size_t {
  const std::scoped_lock lock{mutex_};
  const auto found = lines_.find(line);
  return found == lines_.end() ? 0 : found->second.tasks.size();
}

auto Lane::check_room(const Line& line) const -> Result<void> {
  if (line.tasks.size() >= max_waiting_) {
    return fail(Errc::unavailable, "{} requests are waiting to be decoded already; try again or raise --max-queue",
                max_waiting_);
  }
  return budget_ ? budget_->check_share(line.bytes) : Result<void>{};
}

void Lane::join(Claim claim, Task task) {
  if (free_places_ > 0) {
    enter(std::move(task));
    --free_places_;
    return;
  }
  Line& line = lines_[std::string{claim.line}];
  line.tasks.push_back({std::move(task), claim.bytes, std::move(claim.cancellation)});
  line.bytes += claim.bytes;
}

auto Lane::take_next() -> Waiting {
  auto next = lines_.upper_bound(last_served_);
  if (next == lines_.end()) next = lines_.begin();
  auto& [name, line] = *next;
  last_served_ = name;
  Waiting first = std::move(line.tasks.front());
  line.tasks.pop_front();
  line.bytes -= first.bytes;
  if (line.tasks.empty()) lines_.erase(next);
  return first;
}

void Lane::enter(Task task) {
  pool_.post([this, task = std::move(task)] mutable {
    try {
      task();
    } catch (const std::bad_alloc&) {
      log::error("a request was dropped for lack of memory");
    }
    pass_on_place();
  });
}

void Lane::pass_on_place() {
  std::vector<Task> dropped;
  const std::scoped_lock lock{mutex_};
  while (!lines_.empty()) {
    Waiting next = take_next();
    if (!next.cancellation.stop_requested()) {
      enter(std::move(next.task));
      return;
    }
    dropped.push_back(std::move(next.task));
  }
  ++free_places_;
}

}  // namespace portico
