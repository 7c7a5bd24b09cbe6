#include "base/byte_budget.h"

#include "base/text.h"

namespace portico {

auto Lease::operator=(Lease&& other) noexcept -> Lease& {
  force(0);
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
  if (budget_->used_.fetch_add(bytes, std::memory_order_relaxed) > capacity - bytes) {
    budget_->used_.fetch_sub(bytes, std::memory_order_relaxed);
    return fail(Errc::unavailable,
                "other requests fill the {} that the server may buffer; try again or raise --max-buffered-size",
                describe_size(capacity));
  }
  size_ += bytes;
  return {};
}

void Lease::force(std::size_t size) {
  if (size == size_) return;
  budget_->used_.fetch_add(size - size_, std::memory_order_relaxed);  // Wraps around to subtract.
  size_ = size;
}

}  // namespace portico
