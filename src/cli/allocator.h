#pragma once

#include <thread>

namespace portico::cli {

/// Loading a model frees several times its size. This gives that back to the system.
void release_free_memory();

/// Does so every few seconds until the thread is destroyed, since the allocator would keep what a burst has freed.
[[nodiscard]] auto keep_releasing_free_memory() -> std::jthread;

}  // namespace portico::cli
