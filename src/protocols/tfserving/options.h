#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/result.h"

namespace tensorflow::serving {
class ModelServerConfig;
}

namespace portico::tfserving {

/// Where the servers that speak this protocol differ.
struct Options {
  bool replies_in_tensor_content = false;  ///< Otherwise in the list for each type.
  std::string ok_message;                  ///< The `error_message` of a version that has no error.
  std::optional<Duration> rest_timeout;

  /// Makes the sources list the models that a client sent. Without it, a request may name no files.
  std::function<Result<void>(const tensorflow::serving::ModelServerConfig&)> replace_models;
};

}  // namespace portico::tfserving
