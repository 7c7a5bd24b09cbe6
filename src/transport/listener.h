#pragma once

#include <expected>
#include <memory>
#include <system_error>

#include "base/result.h"
#include "transport/address.h"
#include "transport/socket.h"
#include "transport/socket_file.h"

namespace portico::transport {

/// A listening socket that never blocks.
struct Listener {
  static auto open(const Address& wanted) -> Result<Listener>;

  /// Fails with `Socket::would_block` if no client waits.
  auto accept() const -> std::expected<Socket, std::errc>;

  /// Closing resets the connections that wait to be accepted. After this no more join them: a new client's first packet
  /// is ignored, and its second is refused, which tells it that nothing was sent.
  void stop_queueing();

  Descriptor socket;
  Address address;  ///< As bound, with a numeric host.
  std::unique_ptr<SocketFile> file;
};

}  // namespace portico::transport
