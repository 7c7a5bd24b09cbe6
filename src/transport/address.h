#pragma once

#include <cstdint>
#include <string>

namespace portico::transport {

enum class Protocols { http_and_grpc, http, grpc };

/// Where a port is, and what it answers.
struct Address {
  std::string host;
  std::uint16_t port = 0;
  Protocols protocols = Protocols::http_and_grpc;
};

}  // namespace portico::transport
