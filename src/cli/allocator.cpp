#include "cli/allocator.h"

#include <malloc.h>
#ifdef PORTICO_USE_MIMALLOC
#include <mimalloc-new-delete.h>  // Defines operator new and delete, for this program and the libraries that it loads.
#endif

namespace portico::cli {

void release_free_memory() {
#ifdef PORTICO_USE_MIMALLOC
  mi_collect(true);
#endif
  malloc_trim(0);
}

}  // namespace portico::cli
