// Defines operator new and delete, for this program and the libraries that it loads.
#include <mimalloc-new-delete.h>  // IWYU pragma: keep
