#pragma once

#include <cstddef>

#include "base/buffer.h"
#include "base/result.h"
#include "transport/payload.h"
#include "transport/services.h"

namespace portico::transport {

/// Collects one payload in a pooled buffer, within the size limit. Bytes count against the budget as they arrive,
/// and a large buffer is made only once a sixteenth of it has come, so declaring a size reserves little.
class Intake {
 public:
  /// The payload's byte at `aligned_offset` will be aligned.
  explicit Intake(const Services& services, std::size_t aligned_offset = 0);

  /// Gives the payload's size ahead, which may be refused. Without this call the buffer grows by doubling.
  auto expect(std::size_t size) -> Result<void>;

  auto append(Bytes bytes) -> Result<void>;

  /// Sees that `space` has that much room, unless the system has no memory to give.
  auto reserve(std::size_t count) -> Result<void>;

  /// Room to write into directly, followed by `commit`. It ends where the expected size does, or sooner.
  auto space(std::size_t at_least = 1) -> MutableBytes;
  auto commit(std::size_t count) -> Result<void>;

  auto size() const -> std::size_t { return lease_.size(); }
  auto missing() const -> std::size_t { return expected_ > size() ? expected_ - size() : 0; }

  auto take() && -> Payload;

 private:
  auto capacity_for(std::size_t needed) const -> std::size_t;
  auto check_size(std::size_t size) const -> Result<void>;

  std::size_t limit_;
  std::size_t budget_capacity_;
  std::size_t aligned_offset_;
  std::size_t expected_ = 0;
  Buffer buffer_;
  Lease lease_;
};

}  // namespace portico::transport
