#include "transport/intake.h"

#include <algorithm>
#include <new>
#include <utility>

#include "base/text.h"

namespace portico::transport {

Intake::Intake(const Services& services, std::size_t aligned_offset)
    : limit_{services.limits.max_request_size},
      budget_capacity_{services.budget.capacity()},
      aligned_offset_{aligned_offset},
      lease_{services.budget} {}

auto Intake::check_size(std::size_t size) const -> Result<void> {
  const std::size_t limit = std::min(limit_, budget_capacity_);
  if (size <= limit) return {};
  return fail(Errc::too_large, "the request holds at least {} bytes, over the limit of {}; send less or raise {}", size,
              describe_size(limit), limit == limit_ ? "--max-request-size" : "--max-buffered-size");
}

auto Intake::expect(std::size_t size) -> Result<void> {
  PORTICO_TRY(check_size(size));
  expected_ = size;
  return {};
}

auto Intake::capacity_for(std::size_t needed) const -> std::size_t {
  if (needed > expected_) return std::max(needed, 2 * size());
  constexpr std::size_t largest_on_trust = 4UZ << 20;
  std::size_t capacity = expected_;
  while (capacity > largest_on_trust && capacity / 16 >= needed) capacity /= 16;
  return capacity;
}

auto Intake::reserve(std::size_t count) -> Result<void> try {
  space(count);
  return {};
} catch (const std::bad_alloc&) {
  return no_memory();
}

auto Intake::space(std::size_t at_least) -> MutableBytes {
  if (const std::size_t needed = size() + at_least; needed > buffer_.view.size()) {
    Buffer larger = Buffer::allocate(capacity_for(needed), aligned_offset_);
    std::ranges::copy(buffer_.view.first(size()), larger.view.begin());
    buffer_ = std::move(larger);
  }
  return buffer_.view.subspan(size());
}

auto Intake::append(Bytes bytes) -> Result<void> {
  PORTICO_TRY(reserve(bytes.size()));
  std::ranges::copy(bytes, space(bytes.size()).begin());
  return commit(bytes.size());
}

auto Intake::commit(std::size_t count) -> Result<void> {
  PORTICO_TRY(check_size(size() + count));
  PORTICO_TRY(lease_.grow(count));
  return reserve(missing() > 0 ? 1 : 0);
}

auto Intake::take() && -> Payload {
  if (!buffer_.owner) buffer_ = Buffer::allocate(0);
  buffer_.view = buffer_.view.first(size());
  *std::to_address(buffer_.view.end()) = std::byte{};
  return {std::move(buffer_).freeze(), std::move(lease_)};
}

}  // namespace portico::transport
