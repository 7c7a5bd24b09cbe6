#pragma once

#include <filesystem>

#include "base/result.h"
#include "serving/model_spec.h"
#include "tuning/settings.h"

namespace portico::tuning {

/// The portico.yaml that the model reads or, if it has none, would read. Fails if that could not be written.
auto find_settings_file(const ModelSpec& model) -> Result<std::filesystem::path>;

/// A reader sees all of the old file or all of the new, even after a crash. Symbolic links and permissions stay.
auto write_settings(const std::filesystem::path& file, const Settings& settings) -> Result<void>;

}  // namespace portico::tuning
