#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace portico {

/// The tightest limits on a process's control group and its ancestors, under cgroup v1 or v2.
struct CgroupLimits {
  std::optional<double> cpus;
  std::optional<std::size_t> memory;
};

/// `membership` has the form of /proc/self/cgroup, and `mount` the layout of /sys/fs/cgroup.
auto read_cgroup_limits(const std::filesystem::path& membership, const std::filesystem::path& mount) -> CgroupLimits;

/// How many threads this process can keep busy: its affinity, capped by its quota rounded up.
auto usable_cpus() -> unsigned;

/// The machine's memory, capped by the control group's limit.
auto usable_memory() -> std::size_t;

/// Lets this process open as many files as its hard limit allows, and returns that number. The usual soft limit of
/// 1,024 is there for `select`, which nothing here uses.
auto raise_file_limit() -> std::size_t;

}  // namespace portico
