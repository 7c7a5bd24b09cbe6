#include "cli/allocator.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

#include <malloc.h>

#ifdef PORTICO_USE_TCMALLOC
#include <gperftools/malloc_extension_c.h>
#endif

namespace portico::cli {

void release_free_memory() {
#ifdef PORTICO_USE_TCMALLOC
  MallocExtension_ReleaseFreeMemory();
#endif
  malloc_trim(0);
}

auto keep_releasing_free_memory() -> std::jthread {
  return std::jthread{[](const std::stop_token& done) {
    constexpr std::chrono::seconds interval{5};
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any pause;
    while (!pause.wait_for(lock, done, interval, [&] { return done.stop_requested(); })) release_free_memory();
  }};
}

}  // namespace portico::cli
