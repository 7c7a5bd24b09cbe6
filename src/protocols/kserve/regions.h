#pragma once

// Shared memory that clients have registered. It is copied in and out, never mapped: its owner can shrink it, which
// would kill a process that reads a mapping, or rewrite lengths and indices after they have been checked.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace portico::kserve {

/// A named range of a POSIX shared memory object.
struct RegionSpec {
  std::string name;
  std::string key;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Callable from any thread.
class Region {
 public:
  static auto open(RegionSpec spec) -> Result<std::shared_ptr<const Region>>;

  /// Takes over the descriptor.
  Region(RegionSpec spec, int descriptor);
  Region(const Region&) = delete;
  auto operator=(const Region&) -> Region& = delete;
  ~Region();

  auto spec() const -> const RegionSpec& { return spec_; }

  // The bytes must lie within the region. These fail if the object no longer reaches that far.
  auto read(std::uint64_t offset, MutableBytes bytes) const -> Result<void>;
  auto write(std::uint64_t offset, Bytes bytes) const -> Result<void>;

 private:
  auto object_size() const -> Result<std::uint64_t>;

  RegionSpec spec_;
  int descriptor_;
};

/// Keeps a region usable after it has been unregistered.
using RegionHandle = std::shared_ptr<const Region>;

/// Where one tensor lies. It is known to be within its region.
struct Window {
  RegionHandle region;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Callable from any thread.
class Regions {
 public:
  /// Each holds a file descriptor, and connections need the rest.
  static constexpr std::size_t most = 2048;

  /// Unless `permission` holds, its error is the answer to all that can fail.
  explicit Regions(const Result<void>& permission) : permission_{permission} {}

  auto add(RegionSpec spec) -> Result<void>;

  /// Returns what it removes: the region of that name, if there is one, or all of them for an empty name.
  auto remove(std::string_view name) -> Result<std::vector<RegionHandle>>;

  auto find(std::string_view name) const -> Result<RegionHandle>;
  auto window(std::string_view name, std::uint64_t offset, std::uint64_t size) const -> Result<Window>;

  auto all() const -> std::vector<RegionHandle>;

 private:
  const Result<void>& permission_;
  mutable std::shared_mutex mutex_;
  std::map<std::string, RegionHandle, std::less<>> regions_;
};

}  // namespace portico::kserve
