#pragma once

#include <string>
#include <utility>

#include "base/grant.h"

namespace portico {

/// What a model holds as it calls another. Models are trusted, so their clients' keys do not limit them. But their
/// errors reach those clients, and so must list no third model.
inline auto grant_for_callee(std::string name) -> Grant {
  return {.inference = true, .administration = true, .models = {std::move(name)}};
}

}  // namespace portico
