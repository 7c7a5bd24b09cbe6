#include "base/resources.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <string>

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

namespace portico {
namespace {

namespace fs = std::filesystem;

template <class T>
void tighten(std::optional<T>& limit, T value) {
  limit = std::min(limit.value_or(value), value);
}

// An absent file and the word "max" both fail to read as a number, and both mean no limit.
void read_group(const fs::path& group, CgroupLimits& limits) {
  double quota = 0;
  double period = 0;
  const bool has_quota =
      (std::ifstream{group / "cpu.max"} >> quota >> period) ||
      ((std::ifstream{group / "cpu.cfs_quota_us"} >> quota) && (std::ifstream{group / "cpu.cfs_period_us"} >> period));
  if (has_quota && quota > 0 && period > 0) tighten(limits.cpus, quota / period);

  for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
    if (std::size_t bytes = 0; std::ifstream{group / file} >> bytes) tighten(limits.memory, bytes);
  }
}

auto own_limits() -> CgroupLimits { return read_cgroup_limits("/proc/self/cgroup", "/sys/fs/cgroup"); }

}  // namespace

auto read_cgroup_limits(const fs::path& membership, const fs::path& mount) -> CgroupLimits {
  CgroupLimits limits;
  std::ifstream lines{membership};
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path)) {
    fs::path group = mount / controllers;
    read_group(group, limits);
    for (const fs::path& step : fs::path{path}.relative_path()) read_group(group /= step, limits);
  }
  return limits;
}

auto usable_cpus() -> unsigned {
  std::array<cpu_set_t, 8> affinity{};  // One set holds only 1,024 CPUs.
  sched_getaffinity(0, sizeof affinity, affinity.data());
  const double allowed = CPU_COUNT_S(sizeof affinity, affinity.data());
  return static_cast<unsigned>(std::max(1.0, std::min(allowed, std::ceil(own_limits().cpus.value_or(allowed)))));
}

auto usable_memory() -> std::size_t {
  const auto physical = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(physical, own_limits().memory.value_or(physical));
}

auto raise_file_limit() -> std::size_t {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  return files.rlim_max;
}

}  // namespace portico
