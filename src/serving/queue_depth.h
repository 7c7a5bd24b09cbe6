#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "base/result.h"

namespace portico {

/// How many jobs wait in all the queues of one loaded version. Callable from any thread.
class QueueDepth {
 public:
  using Count = std::atomic<std::int64_t>;

  explicit QueueDepth(std::shared_ptr<Count> in_all_versions = std::make_shared<Count>())
      : in_all_versions_{std::move(in_all_versions)} {}

  void add(std::int64_t jobs) {
    own_.fetch_add(jobs, std::memory_order_relaxed);
    in_all_versions_->fetch_add(jobs, std::memory_order_relaxed);
  }

  auto own() const -> std::int64_t { return own_; }

  /// Whether a queue that holds `waiting` jobs may take another. What waits for the model's other versions takes room
  /// too, so that a rollout does not double the backlog.
  auto check_room(std::size_t waiting, std::size_t capacity) const -> Result<void>;

 private:
  Count own_ = 0;
  std::shared_ptr<Count> in_all_versions_;
};

/// Makes depths that count together when their models have one name. Callable from any thread.
class QueueDepths {
 public:
  auto for_new_version(const std::string& model) -> std::shared_ptr<QueueDepth>;

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<QueueDepth::Count>> by_model_;
};

}  // namespace portico
