#pragma once

#include "repository/triton/config_file.h"
#include "serving/model_spec.h"

namespace portico::triton {

inline constexpr std::string_view ensemble_platform = "ensemble";

inline auto is_ensemble(const Config& config) -> bool {
  return config.message.platform() == ensemble_platform || config.message.has_ensemble_scheduling();
}

/// Reads `ensemble_scheduling` into a spec that has the config's inputs and outputs, and makes it a pipeline.
auto configure_ensemble(const Config& config, ModelSpec& spec) -> Result<void>;

}  // namespace portico::triton
