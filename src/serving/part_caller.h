#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "backend/model_caller.h"
#include "serving/model_version.h"

namespace portico {

using Parts = std::map<std::string, ModelHandle, std::less<>>;

/// Lets the code of one version call that version's private parts, and no other model. Inputs go by position, whatever
/// their names. Its destructor waits for the calls that are still open.
auto make_part_caller(Parts parts) -> std::shared_ptr<ModelCaller>;

}  // namespace portico
