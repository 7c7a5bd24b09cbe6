#pragma once

#include <filesystem>
#include <string_view>

#include "rollout/source.h"

namespace portico {

/// Opens `[NAME=]PATH`: a model file, a model's folder, a folder of models, or a config.json that lists models.
/// Nothing is read until it is listed, and a listing is never empty unless a config.json says so.
/// A relative path starts from `base`.
auto open_source(std::string_view source, const std::filesystem::path& base = {}) -> Source;

}  // namespace portico
