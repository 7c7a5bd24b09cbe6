#pragma once

// The settings that Portico has nothing for, whatever the backend.

#include <string>
#include <vector>

#include "base/result.h"
#include "repository/triton/config_file.h"

namespace portico::triton {

/// Fails on a setting without which answers or access would differ.
auto refuse_unsupported(const Config& config) -> Result<void>;

/// Fails on what only a Python model can do.
auto refuse_python_features(const Config& config) -> Result<void>;

/// A note for each setting that only tunes what Portico does another way.
auto note_idle_settings(const Config& config) -> std::vector<std::string>;

}  // namespace portico::triton
