#pragma once

// The backends that a config can name: where each keeps its model, and what its own settings mean.

#include <filesystem>
#include <string_view>

#include "base/result.h"
#include "repository/triton/config_file.h"
#include "serving/model_spec.h"

namespace portico::triton {

struct Backend {
  std::string_view name;
  std::string_view platform;  ///< Empty if it has none of its own, and so goes with any.
  std::string_view file;      ///< In a version's folder, unless the config names another.

  /// Reads `parameters` and `execution_accelerators` into a spec that has the config's other settings.
  Result<void> (*configure)(const Config& config, ModelSpec& spec) = nullptr;

  /// Sets `spec.file`, from the path where the model should be.
  Result<void> (*open)(const std::filesystem::path& path, ModelSpec& spec) = nullptr;

  std::string_view remedy;       ///< In place of the functions, if it is refused.
  bool keeps_file_name = false;  ///< It takes no other name from the config.
};

/// Null if the config leaves it to each version's files. Fails on one that is refused.
auto named_backend(const Config& config) -> Result<const Backend*>;

/// The backend of a version, which is never null.
auto backend_of(const Config& config, const std::filesystem::path& version_folder) -> Result<const Backend*>;

}  // namespace portico::triton
