#pragma once

// Where a model's folder keeps its settings.

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

namespace portico::triton {

inline constexpr std::string_view default_config = "config.pbtxt";
inline constexpr std::string_view configs_folder = "configs";
inline constexpr std::string_view warm_up_folder = "warmup";

struct Options {
  std::string config_name;    ///< A model's configs/NAME.pbtxt, if it has one, replaces its config.pbtxt.
  bool auto_complete = true;  ///< Otherwise each model needs a config that lists its tensors in full.

  /// What auto-completion gives a model that can take batches, by backend. The empty name stands for the rest.
  std::map<std::string, std::size_t> default_max_batch_sizes;

  std::string python_patience;  ///< In seconds, as the Python engine takes it. Empty for the default.
};

}  // namespace portico::triton
