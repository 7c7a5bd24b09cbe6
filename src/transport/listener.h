#pragma once

#include <memory>

#include <boost/asio/basic_socket_acceptor.hpp>

#include "base/result.h"
#include "transport/address.h"
#include "transport/connection.h"
#include "transport/socket_file.h"

namespace portico::transport {

using Acceptor = boost::asio::basic_socket_acceptor<TcpOrUnix, EventLoop::AsioExecutor>;

/// A listening socket that never blocks.
struct Listener {
  static auto open(const Address& wanted, EventLoop& loop) -> Result<Listener>;

  /// Closing resets the connections that wait to be accepted. After this no more join them: a new client's first packet
  /// is ignored, and its second is refused, which tells it that nothing was sent.
  void stop_queueing();

  Acceptor acceptor;
  Address address;  ///< As bound, with a numeric host.
  std::unique_ptr<SocketFile> file;
};

}  // namespace portico::transport
