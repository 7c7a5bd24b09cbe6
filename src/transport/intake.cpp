#include "transport/intake.h"

#include <algorithm>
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
  buffer_ = Buffer::allocate(size, aligned_offset_);
  return {};
}

void Intake::reserve_more(std::size_t count) {
  if (count <= space().size()) return;
  Buffer larger = Buffer::allocate(size() + std::max(count, size()), aligned_offset_);
  std::ranges::copy(buffer_.view.first(size()), larger.view.begin());
  buffer_ = std::move(larger);
}

auto Intake::append(Bytes bytes) -> Result<void> {
  reserve_more(bytes.size());
  std::ranges::copy(bytes, space().begin());
  return commit(bytes.size());
}

auto Intake::commit(std::size_t count) -> Result<void> {
  PORTICO_TRY(check_size(size() + count));
  return lease_.grow(count);
}

auto Intake::take() && -> Payload {
  if (!buffer_.owner) buffer_ = Buffer::allocate(0);
  buffer_.view = buffer_.view.first(size());
  return {std::move(buffer_).freeze(), std::move(lease_)};
}

}  // namespace portico::transport
