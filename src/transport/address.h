#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace portico::transport {

class TlsContext;

enum class Protocols { http_and_grpc, http, grpc };

/// Where a port is, and what it answers.
struct Address {
  std::string host;
  std::uint16_t port = 0;
  Protocols protocols = Protocols::http_and_grpc;
  std::string socket_path;                ///< Of a Unix socket, which then stands in for the host and port.
  std::shared_ptr<const TlsContext> tls;  ///< If set, the port speaks nothing but TLS.
};

}  // namespace portico::transport
