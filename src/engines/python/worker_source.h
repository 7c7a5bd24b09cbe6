#pragma once

#include <string_view>

namespace portico::python {

/// A ZIP archive of python/portico/worker and python/portico/pull, which the build makes.
auto worker_source() -> std::string_view;

}  // namespace portico::python
