#include "base/byte_budget.h"

#include <algorithm>

#include "base/text.h"

namespace portico {

auto ByteBudget::check_share(std::size_t held) const -> Result<void> {
  const std::size_t taken = std::min(used(), capacity_);
  if (std::min(held, taken) <= capacity_ - taken) return {};
  return shortage("waiting requests fill this model's share of");
}

auto ByteBudget::check_reply(std::size_t size) const -> Result<void> {
  constexpr std::size_t always_kept = 64UZ << 10;
  if (size <= always_kept || used() <= capacity_) return {};
  return shortage("replies that clients have yet to read fill");
}

auto ByteBudget::shortage(std::string_view holders) const -> Failure {
  last_shortage_.store(Clock::now(), std::memory_order_relaxed);
  return fail(Errc::unavailable, "{} the {} that the server may buffer; try again or raise --max-buffered-size",
              holders, describe_size(capacity_));
}

auto Lease::operator=(Lease&& other) noexcept -> Lease& {
  release();
  budget_ = other.budget_;
  size_ = std::exchange(other.size_, 0);
  return *this;
}

auto Lease::grow(std::size_t bytes) -> Result<void> {
  if (bytes == 0) return {};
  const std::size_t capacity = budget_->capacity_;
  if (bytes > capacity || size_ > capacity - bytes) {
    return fail(Errc::too_large,
                "the request needs more than the {} that the server may buffer; send less or raise --max-buffered-size",
                describe_size(capacity));
  }
  // What does not fit is never added, even for a moment, in which it would crowd out others.
  std::size_t used = budget_->used();
  do {
    if (used > capacity - bytes) return budget_->shortage("this request and others fill");
  } while (!budget_->used_.compare_exchange_weak(used, used + bytes, std::memory_order_relaxed));
  size_ += bytes;
  return {};
}

void Lease::force(std::size_t size) {
  if (size == size_) return;
  budget_->used_.fetch_add(size - size_, std::memory_order_relaxed);  // Wraps around to subtract.
  size_ = size;
}

auto no_memory() -> Failure {
  return fail(Errc::unavailable, "the server is out of memory; try again, or send less at once");
}

}  // namespace portico
