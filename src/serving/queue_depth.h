#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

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

  /// May be off by the jobs that other threads are just adding or taking.
  auto in_other_versions() const -> std::int64_t { return *in_all_versions_ - own_; }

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
