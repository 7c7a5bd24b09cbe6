#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "base/clock.h"

namespace portico::transport {

inline constexpr std::size_t max_header_size = 64UZ << 10;

struct Limits {
  std::size_t max_request_size = 1UZ << 30;          ///< A body or a gRPC message, after decompression.
  Duration read_timeout = std::chrono::seconds{60};  ///< Silence in the middle of a request, or of reading a reply.
  std::size_t max_connections = 16384;               ///< On all ports together.
  std::uint32_t max_streams = 256;                   ///< Open on one HTTP/2 connection.
};

}  // namespace portico::transport
