#include "protocols/kserve/regions.h"

#include <cerrno>
#include <mutex>
#include <ranges>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/check.h"
#include "base/text.h"

namespace portico::kserve {
namespace {

auto system_message() -> std::string { return std::generic_category().message(errno); }

auto fits(std::uint64_t offset, std::uint64_t size, std::uint64_t whole) -> bool {
  return offset <= whole && size <= whole - offset;
}

auto check_name(std::string_view what, std::string_view name) -> Result<void> {
  constexpr std::size_t longest = 255;
  if (!name.empty() && name.size() <= longest && !name.contains('\0') && is_utf8(name)) return {};
  return invalid("its {} is {}, expected 1 to {} bytes of text", what, quote(name), longest);
}

auto check_key(std::string_view key) -> Result<void> {
  PORTICO_TRY(check_name("key", key));
  if (key.find('/', key.find_first_not_of('/')) == std::string_view::npos) return {};
  return invalid("its key is the path {}, expected a name as shm_open takes it, such as '/input'", quote(key));
}

auto about_region(std::string_view name, const Error& error) -> Error {
  return error.within("shared memory region " + quote(name));
}

auto has_shrunk(const RegionSpec& spec) -> Failure {
  return invalid("shared memory region {} has shrunk since it was registered; register it again", quote(spec.name));
}

/// Calls `pread` or `pwrite` until all the bytes have been copied.
template <class Byte>
auto copy_all(auto copy, int descriptor, const RegionSpec& spec, std::uint64_t offset, std::span<Byte> bytes)
    -> Result<void> {
  PORTICO_CHECK(fits(offset, bytes.size(), spec.size));
  for (auto position = static_cast<off_t>(spec.offset + offset); !bytes.empty();) {
    const ssize_t copied = copy(descriptor, bytes.data(), bytes.size(), position);
    if (copied == 0) return has_shrunk(spec);
    if (copied < 0 && errno == EINTR) continue;
    if (copied < 0) return Failure{about_region(spec.name, {Errc::unavailable, system_message()})};
    bytes = bytes.subspan(copied);
    position += copied;
  }
  return {};
}

}  // namespace

auto Region::open(RegionSpec spec) -> Result<RegionHandle> {
  PORTICO_TRY(check_name("name", spec.name));
  PORTICO_TRY(check_key(spec.key));
  if (spec.size == 0) return invalid("its byte_size is 0 or missing, expected 1 or more");

  const int descriptor = shm_open(spec.key.c_str(), O_RDWR | O_NONBLOCK, 0);
  if (descriptor < 0) {
    const std::string reason = system_message();
    return invalid("cannot open {}: {}; the client must create it, in a /dev/shm that the server can read and write",
                   quote(spec.key), reason);
  }
  auto region = std::make_shared<const Region>(std::move(spec), descriptor);
  const RegionSpec& range = region->spec();
  PORTICO_ASSIGN(const std::uint64_t whole, region->object_size());
  if (fits(range.offset, range.size, whole)) return region;
  return invalid("{} bytes at offset {} do not fit in {}, which has {}", range.size, range.offset, quote(range.key),
                 whole);
}

Region::Region(RegionSpec spec, int descriptor) : spec_{std::move(spec)}, descriptor_{descriptor} {}

Region::~Region() { close(descriptor_); }

auto Region::read(std::uint64_t offset, MutableBytes bytes) const -> Result<void> {
  return copy_all(pread, descriptor_, spec_, offset, bytes);
}

auto Region::write(std::uint64_t offset, Bytes bytes) const -> Result<void> {
  // Writing past the end would make it grow again.
  PORTICO_ASSIGN(const std::uint64_t whole, object_size());
  if (!fits(spec_.offset + offset, bytes.size(), whole)) return has_shrunk(spec_);
  return copy_all(pwrite, descriptor_, spec_, offset, bytes);
}

auto Region::object_size() const -> Result<std::uint64_t> {
  struct stat status{};
  if (fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) return status.st_size;
  return invalid("{} is not a shared memory object", quote(spec_.key));
}

auto Regions::add(RegionSpec spec) -> Result<void> {
  PORTICO_TRY(permission_);
  const std::string name = spec.name;
  auto region = Region::open(std::move(spec));
  if (!region) return Failure{about_region(name, region.error())};

  const std::scoped_lock lock{mutex_};
  if (regions_.contains(name)) {
    return invalid("shared memory region {} is already registered; unregister it first", quote(name));
  }
  if (regions_.size() == most) {
    return fail(Errc::too_large, "the limit of {} shared memory regions is reached; unregister some", most);
  }
  regions_.emplace(name, *std::move(region));
  return {};
}

auto Regions::remove(std::string_view name) -> Result<std::vector<RegionHandle>> {
  PORTICO_TRY(permission_);
  const std::scoped_lock lock{mutex_};
  const auto [first, last] = name.empty() ? std::pair{regions_.begin(), regions_.end()} : regions_.equal_range(name);
  std::vector removed{std::from_range, std::views::values(std::ranges::subrange{first, last})};
  regions_.erase(first, last);
  return removed;
}

auto Regions::find(std::string_view name) const -> Result<RegionHandle> {
  PORTICO_TRY(permission_);
  const std::shared_lock lock{mutex_};
  if (const auto found = regions_.find(name); found != regions_.end()) return found->second;
  return fail(Errc::not_found, "there is no shared memory region {}; register it first", quote(name));
}

auto Regions::window(std::string_view name, std::uint64_t offset, std::uint64_t size) const -> Result<Window> {
  PORTICO_ASSIGN(RegionHandle region, find(name));
  if (fits(offset, size, region->spec().size)) return Window{std::move(region), offset, size};
  return invalid("{} bytes at offset {} do not fit in shared memory region {}, which has {}", size, offset, quote(name),
                 region->spec().size);
}

auto Regions::all() const -> std::vector<RegionHandle> {
  const std::shared_lock lock{mutex_};
  return {std::from_range, std::views::values(regions_)};
}

}  // namespace portico::kserve
