#pragma once

// STEM_dvpp_config.json, which told MindSpore's 2020 server how Ascend hardware was to decode and resize pictures.

#include <filesystem>

#include "rollout/source.h"

namespace portico::mindspore {

auto dvpp_config_of(const std::filesystem::path& model_file) -> std::filesystem::path;

/// Gives a model that has such a file its size and crop. If the file asks for what cannot be done, the model refuses
/// pictures with the reason, and still takes tensors.
auto with_dvpp_config(ModelEntry entry) -> ModelEntry;

}  // namespace portico::mindspore
