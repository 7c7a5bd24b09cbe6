#pragma once

#include <filesystem>

#include "base/bytes.h"
#include "base/result.h"

namespace portico {

/// A copy of a file's contents, in pages of its own that go back to the system with it. Nothing that is later done to
/// the file can touch it. It fails if the file changes meanwhile.
auto map_file(const std::filesystem::path& path) -> Result<SharedBytes>;

}  // namespace portico
