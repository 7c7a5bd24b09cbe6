#pragma once

// A model's files, laid out as OVMS wants them.

#include <filesystem>

#include "repository/ovms/model_keys.h"
#include "rollout/source.h"

namespace portico::ovms {

/// A relative base path starts at `root`. The entry's `settings` are left to the caller.
auto entry_of(ModelSettings model, const std::filesystem::path& root) -> ModelEntry;

}  // namespace portico::ovms
