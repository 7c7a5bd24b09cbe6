#pragma once

#include <chrono>
#include <ctime>
#include <iostream>

namespace portico::bench {

inline auto cpu_time() -> std::chrono::nanoseconds {
  std::timespec now{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return std::chrono::seconds{now.tv_sec} + std::chrono::nanoseconds{now.tv_nsec};
}

/// Calls `run(warm_up)`, then prints the CPU time and wall time of `run(runs)` in nanoseconds, as loops.py reads them.
void time_loop(const auto& run, int warm_up, int runs) {
  run(warm_up);
  const auto wall_start = std::chrono::steady_clock::now();
  const auto cpu_start = cpu_time();
  run(runs);
  const auto cpu = cpu_time() - cpu_start;
  const std::chrono::nanoseconds wall = std::chrono::steady_clock::now() - wall_start;
  std::cout << cpu.count() << ' ' << wall.count() << '\n';
}

}  // namespace portico::bench
