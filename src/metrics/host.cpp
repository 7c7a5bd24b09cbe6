#include "metrics/host.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <string_view>

#include <sys/resource.h>

namespace portico::metrics {
namespace {

const auto program_start = std::chrono::system_clock::now();

/// A file with lines such as "MemTotal: 1024 kB".
auto bytes_under(const char* file, std::string_view key) -> std::uint64_t {
  std::ifstream words{file};
  for (std::string word; words >> word;) {
    if (std::uint64_t kibibytes = 0; word == key && words >> kibibytes) return kibibytes << 10;
  }
  return 0;
}

auto count_open_files() -> std::uint64_t {
  std::uint64_t count = 0;
  std::error_code error;
  using Entries = std::filesystem::directory_iterator;
  for (Entries entry{"/proc/self/fd", error}; !error && entry != Entries{}; entry.increment(error)) ++count;
  return count;
}

}  // namespace

auto read_process_use() -> ProcessUse {
  std::timespec cpu{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return {.cpu = std::chrono::seconds{cpu.tv_sec} + std::chrono::nanoseconds{cpu.tv_nsec},
          .resident_bytes = bytes_under("/proc/self/status", "VmRSS:"),
          .open_files = count_open_files(),
          .most_files = files.rlim_cur,
          .started = program_start};
}

auto Machine::read(TimePoint now) -> MachineUse {
  const std::uint64_t memory = bytes_under("/proc/meminfo", "MemTotal:");
  const std::uint64_t available = std::min(memory, bytes_under("/proc/meminfo", "MemAvailable:"));

  const std::scoped_lock lock{mutex_};
  if (now >= next_sample_) {
    std::ifstream stat{"/proc/stat"};
    stat.ignore(3);                        // "cpu"
    std::array<std::uint64_t, 8> ticks{};  // The fourth and fifth are idle, and waiting for input or output.
    for (std::uint64_t& kind : ticks) stat >> kind;
    const std::uint64_t all = std::ranges::fold_left(ticks, 0UZ, std::plus{});
    const std::uint64_t busy = all - ticks[3] - ticks[4];
    if (all > all_ticks_ && busy >= busy_ticks_) {
      busy_share_ = std::min(1.0, static_cast<double>(busy - busy_ticks_) / static_cast<double>(all - all_ticks_));
    }
    busy_ticks_ = busy;
    all_ticks_ = all;
    next_sample_ = now + std::chrono::seconds{1};
  }
  return {busy_share_, memory, memory - available};
}

}  // namespace portico::metrics
