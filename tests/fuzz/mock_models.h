#pragma once

#include <map>
#include <string_view>

#include "serving/model_version.h"

namespace portico::fuzzing {

/// By kind. Each is called "m", answers at once, and checks that every tensor that reaches it is sound.
auto mock_models() -> std::map<std::string_view, ModelHandle>;

}  // namespace portico::fuzzing
