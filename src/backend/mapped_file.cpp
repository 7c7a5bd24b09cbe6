#include "backend/mapped_file.h"

#include <cerrno>
#include <fstream>
#include <memory>
#include <system_error>

#include <sys/mman.h>

#include "base/text.h"

namespace portico {

// Mapping the file itself would save a copy, but touching a page that has since been cut off raises SIGBUS.
auto map_file(const std::filesystem::path& path) -> Result<SharedBytes> try {
  const auto written = std::filesystem::last_write_time(path);
  const std::size_t size = std::filesystem::file_size(path);
  std::ifstream file{path, std::ios::binary};
  if (!file) throw std::system_error{errno, std::generic_category()};
  if (size == 0) return SharedBytes{};

  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (pages == MAP_FAILED) throw std::system_error{errno, std::generic_category()};
  SharedBytes copy{{static_cast<const std::byte*>(pages), size}, {pages, [size](void* own) { munmap(own, size); }}};

  file.exceptions(std::ios::badbit);
  if (!file.read(static_cast<char*>(pages), std::ssize(copy.view)) ||
      std::filesystem::last_write_time(path) != written) {
    return invalid("{} changed while it was being read; load it again once it is complete", quote(path.native()));
  }
  return copy;
} catch (const std::system_error& error) {
  return invalid("cannot read {}: {}", quote(path.native()), error.code().message());
}

}  // namespace portico
