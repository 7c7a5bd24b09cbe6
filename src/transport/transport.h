#pragma once

#include <cstddef>
#include <memory>

#include "base/clock.h"
#include "base/result.h"
#include "transport/services.h"

namespace portico::transport {

/// Listening sockets and their I/O threads. A port can speak HTTP/1.1, HTTP/2 and gRPC at once.
/// Call it from one thread. Destroy it only after the workers have finished, since they answer through it.
class Transport {
 public:
  Transport(const Services& services, unsigned threads);
  ~Transport();

  /// Starts accepting, and gives the address bound, with a numeric host. Port 0 picks a free one.
  /// A Unix socket's file is removed by `drain`.
  /// With `routes`, the port answers those in place of the shared ones.
  auto listen(const Address& address, const Router* routes = nullptr) -> Result<Address>;

  /// Callable from any thread.
  auto open_connections() const -> std::size_t;

  /// Stops accepting, and waits for accepted requests to be answered. Those left at `deadline` are cancelled.
  void drain(TimePoint deadline);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace portico::transport
