#pragma once

#include <cstddef>
#include <expected>
#include <span>
#include <string>
#include <system_error>
#include <utility>

#include "base/bytes.h"
#include "base/descriptor.h"

namespace portico::transport {

/// A client's TCP or Unix connection, which never blocks. A setting that does not apply to it is ignored.
class Socket {
 public:
  using Transfer = std::expected<std::size_t, std::errc>;
  static constexpr std::errc would_block = std::errc::resource_unavailable_try_again;
  static constexpr std::size_t most_parts = 32;

  explicit Socket(Descriptor descriptor);

  auto number() const -> int { return descriptor_.get(); }

  /// 0 once the client has stopped sending. With `only_count`, TCP is spared the copy.
  auto receive(MutableBytes space, bool only_count) const -> Transfer;

  auto send(std::span<const Bytes> parts) const -> Transfer;

  /// It counts as readable only with this many bytes.
  void set_low_watermark(int bytes) const;

  void stop_sending() const;
  void close() { descriptor_ = {}; }

  /// What the kernel has taken, but not yet sent.
  auto unsent_bytes() const -> std::size_t;

  /// The client's IP address, if it has one.
  auto peer() const -> std::string;

 private:
  Descriptor descriptor_;
};

}  // namespace portico::transport
