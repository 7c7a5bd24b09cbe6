#pragma once

// What the kernel says of this process and its machine. A figure that it does not give is zero.

#include <chrono>
#include <cstdint>
#include <mutex>

#include "base/clock.h"

namespace portico::metrics {

struct ProcessUse {
  Duration cpu{};
  std::uint64_t resident_bytes = 0;
  std::uint64_t open_files = 0;
  std::uint64_t most_files = 0;
  std::chrono::system_clock::time_point started;
};

auto read_process_use() -> ProcessUse;

struct MachineUse {
  double busy_share = 0;  ///< Of all its cores, from 0 to 1.
  std::uint64_t memory_bytes = 0;
  std::uint64_t used_memory_bytes = 0;
};

/// Callable from any thread.
class Machine {
 public:
  /// The share is that between the last two readings that were at least a second apart.
  auto read(TimePoint now) -> MachineUse;

 private:
  std::mutex mutex_;
  TimePoint next_sample_;
  std::uint64_t busy_ticks_ = 0;
  std::uint64_t all_ticks_ = 0;
  double busy_share_ = 0;
};

}  // namespace portico::metrics
