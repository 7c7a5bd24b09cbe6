#pragma once

#include <cstddef>
#include <filesystem>

#include "base/result.h"
#include "serving/model_spec.h"

namespace portico {

inline constexpr std::size_t max_labels = 1'000'000;

/// One label a line, in UTF-8. A blank line before the last label is a class with no name.
auto read_labels(const std::filesystem::path& path) -> Result<Labels>;

}  // namespace portico
