#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/thread_number.h"

namespace portico {

/// Costly objects that nobody is using. A thread gets back the one that it last put, with no lock, unless another has
/// needed it since. Callable from any thread.
template <class T>
class Spares {
 public:
  Spares() = default;
  Spares(Spares&&) = delete;

  ~Spares() {
    for (Slot& slot : slots_) slot.take();
  }

  /// Null if there is none.
  auto take() -> std::unique_ptr<T> {
    if (auto own = own_slot().take()) return own;
    if (const std::scoped_lock lock{mutex_}; !displaced_.empty()) {
      auto last = std::move(displaced_.back());
      displaced_.pop_back();
      return last;
    }
    for (Slot& slot : slots_) {
      if (auto others = slot.take()) return others;
    }
    return nullptr;
  }

  void put(std::unique_ptr<T> spare) {
    if (std::unique_ptr<T> earlier{own_slot().spare.exchange(spare.release())}) {
      const std::scoped_lock lock{mutex_};
      displaced_.push_back(std::move(earlier));
    }
  }

 private:
  struct alignas(cache_line_size) Slot {
    std::atomic<T*> spare = nullptr;

    /// Looks first, since even a failed exchange takes the cache line from its thread.
    auto take() -> std::unique_ptr<T> { return std::unique_ptr<T>{spare.load() ? spare.exchange(nullptr) : nullptr}; }
  };

  auto own_slot() -> Slot& { return slots_[thread_number() % slots_.size()]; }

  std::array<Slot, 64> slots_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> displaced_;
};

}  // namespace portico
