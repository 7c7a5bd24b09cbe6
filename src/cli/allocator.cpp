#include "cli/allocator.h"

#include <cstddef>
#include <new>

#include <malloc.h>

#ifdef PORTICO_USE_MIMALLOC
#include <mimalloc.h>

// For this program and the libraries that it loads; the other forms call these. Those that come with mimalloc abort
// when memory cannot be had, so a model that asked for too much would end the server.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
auto operator new(std::size_t size) -> void* {
  if (void* block = mi_malloc(size)) return block;
  throw std::bad_alloc{};
}

auto operator new(std::size_t size, std::align_val_t alignment) -> void* {
  if (void* block = mi_malloc_aligned(size, static_cast<std::size_t>(alignment))) return block;
  throw std::bad_alloc{};
}

void operator delete(void* block) noexcept { mi_free(block); }
void operator delete(void* block, std::size_t) noexcept { mi_free(block); }
void operator delete(void* block, std::align_val_t) noexcept { mi_free(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept { mi_free(block); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#endif

namespace portico::cli {

void release_free_memory() {
#ifdef PORTICO_USE_MIMALLOC
  mi_collect(true);
#endif
  malloc_trim(0);
}

}  // namespace portico::cli
