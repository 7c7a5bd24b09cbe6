#pragma once

// Where a model's folder keeps its settings.

#include <string>
#include <string_view>

namespace portico::triton {

inline constexpr std::string_view default_config = "config.pbtxt";
inline constexpr std::string_view configs_folder = "configs";
inline constexpr std::string_view warm_up_folder = "warmup";

struct Options {
  std::string config_name;    ///< A model's configs/NAME.pbtxt, if it has one, replaces its config.pbtxt.
  bool auto_complete = true;  ///< Otherwise each model needs a config that lists its tensors in full.
};

}  // namespace portico::triton
