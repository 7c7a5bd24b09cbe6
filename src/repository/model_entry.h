#pragma once

// Models laid out in Portico's own way.

#include <filesystem>
#include <functional>
#include <optional>

#include "base/result.h"
#include "repository/model_file.h"
#include "rollout/source.h"

namespace portico {

// The entries have no name yet.
auto entry_of_file(const std::filesystem::path& file) -> ModelEntry;

/// Nothing if the folder has no versions, model file or pipeline.
auto entry_of_folder(const Listing& listing) -> std::optional<ModelEntry>;

/// A model that cannot be served until something in `folder` changes.
auto broken_entry(const std::filesystem::path& folder, Error error) -> ModelEntry;

/// `amend` has the last word on each version's spec.
auto with_amendment(ModelEntry entry, std::function<Result<void>(ModelSpec&)> amend) -> ModelEntry;

/// The model that is this file, or is in this folder.
auto find_model_at(const std::filesystem::path& place) -> Result<ModelFile>;

auto no_model_in(const Listing& listing) -> Failure;

}  // namespace portico
