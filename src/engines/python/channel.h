#pragma once

// Messages over a socket that keeps packets apart. A small message is one packet. A large one lies in a region of
// shared memory that its sender made, and the packet is only a notice:
//
//   u8 0, u8 slot, 6 unused, u64 size of the message
//
// A new region's descriptor comes with the notice, and takes over the slot. The message starts at byte 64. The sender
// sets byte 0, and does not use the region again before the receiver has cleared it. Regions are sealed against
// shrinking. They have no names, so they go with the last process that has them.

#include <array>
#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <span>

#include "base/buffer.h"
#include "base/descriptor.h"
#include "engines/python/records.h"

namespace portico::python {

/// The server's end, for one thread. Nothing blocks.
class Channel {
 public:
  static constexpr std::size_t kept_regions = 4;

  explicit Channel(Descriptor socket) : socket_{std::move(socket)} {}

  auto descriptor() const -> int { return socket_.get(); }

  /// Fails only for lack of memory. What the socket has no room for waits for `flush`.
  auto send(std::span<const Outgoing> records) -> Result<void>;
  auto send(const Outgoing& record) -> Result<void> { return send({&record, 1}); }

  auto has_unsent() const -> bool { return !unsent_.empty(); }
  void flush();

  /// The worker finds the end after what it has been sent.
  void shut();

  /// A copy that the worker cannot change. It is empty if none has come, and absent once the worker has gone.
  auto receive(std::size_t largest) -> Result<std::optional<SharedBytes>>;

  /// Whether the worker went before it had read all that it was sent.
  auto left_some_unread() const -> bool { return left_some_unread_; }

 private:
  struct Packet {
    Buffer bytes;
    Descriptor attached;
  };

  auto write_to_region(std::span<const Outgoing> records, std::size_t size) -> Result<Packet>;
  auto read_from_region(Bytes packet, const Descriptor& attached, std::size_t largest) -> Result<SharedBytes>;

  Descriptor socket_;
  std::deque<Packet> unsent_;
  std::array<Buffer, kept_regions> own_regions_;
  std::array<Buffer, kept_regions> workers_regions_;
  bool left_some_unread_ = false;
};

}  // namespace portico::python
