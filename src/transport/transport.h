#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/clock.h"
#include "base/result.h"
#include "transport/services.h"

namespace portico::transport {

struct Address {
  std::string host;  ///< Numeric.
  std::uint16_t port = 0;
};

/// Listening sockets and their I/O threads. Every port speaks HTTP/1.1, HTTP/2 and gRPC.
/// Call it from one thread. Destroy it only after the workers have finished, since they answer through it.
class Transport {
 public:
  Transport(const Services& services, unsigned threads);
  ~Transport();

  /// Starts accepting, and gives the address bound. Port 0 picks a free one.
  auto listen(const std::string& host, std::uint16_t port) -> Result<Address>;

  /// Stops accepting, and waits for accepted requests to be answered. Those left at `deadline` are cancelled.
  void drain(TimePoint deadline);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace portico::transport
