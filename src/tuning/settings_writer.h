#pragma once

#include <filesystem>

#include "backend/engine.h"
#include "base/result.h"
#include "tuning/settings.h"

namespace portico::tuning {

/// The portico.yaml that the model reads or, if it has none, would read. Fails if that could not be written.
auto find_settings_file(const ModelFile& model) -> Result<std::filesystem::path>;

/// A reader sees all of the old file or all of the new, even after a crash. Links and permissions stay.
auto write_settings(const std::filesystem::path& file, const Settings& settings) -> Result<void>;

}  // namespace portico::tuning
