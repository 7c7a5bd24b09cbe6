#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

#include "base/clock.h"
#include "base/result.h"

namespace portico {

/// Counts the bytes held for all requests and replies. Callable from any thread; it must outlive its leases.
class ByteBudget {
 public:
  explicit ByteBudget(std::size_t capacity) : capacity_{capacity} {}

  auto capacity() const -> std::size_t { return capacity_; }
  auto used() const -> std::size_t { return used_.load(std::memory_order_relaxed); }

  /// Whether a queue that holds `held` bytes may take more. It may not hold more than is left free, so however many
  /// queues are full, there is room for another.
  auto check_share(std::size_t held) const -> Result<void>;

  /// Whether a reply may be kept until its client reads it. A large one may not, if earlier ones overdraw the budget.
  auto check_reply(std::size_t size) const -> Result<void>;

  /// When something was last refused because others held the room.
  auto last_shortage() const -> TimePoint { return last_shortage_.load(std::memory_order_relaxed); }

 private:
  friend class Lease;

  auto shortage(std::string_view holders) const -> Failure;

  std::size_t capacity_;
  std::atomic<std::size_t> used_ = 0;
  mutable std::atomic<TimePoint> last_shortage_ = TimePoint::min();
};

/// A share of a `ByteBudget`, given back on destruction. It travels with the bytes that it counts.
class Lease {
 public:
  explicit Lease(ByteBudget& budget) : budget_{&budget} {}
  Lease(Lease&& other) noexcept : budget_{other.budget_}, size_{std::exchange(other.size_, 0)} {}
  auto operator=(Lease&& other) noexcept -> Lease&;
  ~Lease() { release(); }

  auto size() const -> std::size_t { return size_; }
  auto budget() const -> ByteBudget& { return *budget_; }

  /// Takes `bytes` more. Fails with `unavailable` if others hold the room, and `too_large` if it could never fit.
  auto grow(std::size_t bytes) -> Result<void>;

  /// Holds `size` bytes whether or not they fit. For replies: they exist already, so it is new work that must wait.
  void force(std::size_t size);

  /// Gives everything back. Call it before a reply leaves, since the client's next request may need the room.
  void release() { force(0); }

 private:
  ByteBudget* budget_;
  std::size_t size_ = 0;
};

/// For `std::bad_alloc`: the system has less to give than the budget allows.
auto no_memory() -> Failure;

}  // namespace portico
