#pragma once

#include <cstddef>

#include "base/buffer.h"
#include "base/result.h"
#include "transport/payload.h"
#include "transport/services.h"

namespace portico::transport {

/// Collects one payload in a pooled buffer, within the size limit. Bytes count against the budget as they arrive,
/// so declaring a large size reserves nothing.
class Intake {
 public:
  /// The payload's byte at `aligned_offset` will be aligned.
  explicit Intake(const Services& services, std::size_t aligned_offset = 0);

  /// Makes room for a payload of this size at once, or refuses it. Without this call the buffer grows by doubling.
  auto expect(std::size_t size) -> Result<void>;

  auto append(Bytes bytes) -> Result<void>;

  /// Room to write into directly, followed by `commit`.
  auto space() const -> MutableBytes { return buffer_.view.subspan(size()); }
  auto commit(std::size_t count) -> Result<void>;
  void reserve_more(std::size_t count);

  auto size() const -> std::size_t { return lease_.size(); }

  auto take() && -> Payload;

 private:
  auto check_size(std::size_t size) const -> Result<void>;

  std::size_t limit_;
  std::size_t budget_capacity_;
  std::size_t aligned_offset_;
  Buffer buffer_;
  Lease lease_;
};

}  // namespace portico::transport
