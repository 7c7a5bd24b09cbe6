#pragma once

#include <array>
#include <mutex>

#include "base/thread_number.h"

namespace portico {

/// A shared mutex for data that every request reads and that seldom changes. Each reader locks only its thread's
/// shard, so readers do not fight over a cache line. A writer locks them all. A thread may not lock it twice.
class ReadMostlyMutex {
 public:
  void lock_shared() { own_shard().lock(); }
  void unlock_shared() { own_shard().unlock(); }

  void lock() {
    for (Shard& shard : shards_) shard.mutex.lock();
  }

  void unlock() {
    for (Shard& shard : shards_) shard.mutex.unlock();
  }

 private:
  struct alignas(cache_line_size) Shard {
    std::mutex mutex;
  };

  auto own_shard() -> std::mutex& { return shards_[thread_number() % shards_.size()].mutex; }

  std::array<Shard, 32> shards_;  // The thread sanitizer follows no more than 64 locks a thread.
};

}  // namespace portico
