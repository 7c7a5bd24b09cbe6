#pragma once

namespace portico::cli {

/// Loading a model frees several times its size. This gives that back to the system.
void release_free_memory();

}  // namespace portico::cli
