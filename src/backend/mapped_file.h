#pragma once

#include <filesystem>

#include "base/bytes.h"
#include "base/result.h"

namespace portico {

/// A file's contents, of which only the pages that are touched get read. The file must not shrink meanwhile.
auto map_file(const std::filesystem::path& path) -> Result<SharedBytes>;

}  // namespace portico
