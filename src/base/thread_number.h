#pragma once

#include <atomic>
#include <cstddef>

namespace portico {

/// What threads write this far apart does not slow the others down.
constexpr std::size_t cache_line_size = 64;

/// Threads are numbered from 0, in the order in which they first ask. It picks a thread's shard of shared data.
inline auto thread_number() -> std::size_t {
  static std::atomic<std::size_t> threads_seen = 0;
  thread_local const std::size_t own = threads_seen++;
  return own;
}

}  // namespace portico
