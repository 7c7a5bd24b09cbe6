#pragma once

// Files that people take for servable models, and the commands that make them so.

#include <filesystem>
#include <optional>
#include <string>

#include "base/result.h"

namespace portico {

/// Enough of a file to tell its kind.
struct FileSample {
  std::filesystem::path path;
  std::string extension;  ///< In lower case.
  std::string head;
};

/// Fails on a Git LFS pointer.
auto check_fetched(const FileSample& file) -> Result<void>;

/// Nothing if the file's kind is unknown. The message ends with a command that works as pasted.
auto explain_foreign_format(const FileSample& file) -> std::optional<Error>;

}  // namespace portico
