#pragma once

// What other settings change besides speed, and no comparison of a few answers would show.

#include <string>
#include <vector>

#include "tuning/contender.h"

namespace portico::tuning {

/// Each way in which a client that works with `before` could be refused or misled by `after`.
auto narrowings(const Loaded& before, const Loaded& after) -> std::vector<std::string>;

/// What else the model's owner should know before going from one to the other.
auto cautions(const Loaded& before, const Loaded& after) -> std::vector<std::string>;

}  // namespace portico::tuning
