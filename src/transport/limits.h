#pragma once

#include <chrono>
#include <cstddef>

#include "base/clock.h"

namespace portico::transport {

inline constexpr std::size_t max_header_size = 64UZ << 10;

struct Limits {
  std::size_t max_request_size = 1UZ << 30;          ///< A body or a gRPC message, after decompression.
  Duration read_timeout = std::chrono::seconds{60};  ///< Silence in the middle of a request, or of reading a reply.
};

}  // namespace portico::transport
