#pragma once

#include <string>

#include "base/result.h"
#include "tuning/settings.h"

namespace portico::tuning {

/// The text of a portico.yaml, as saved, with these settings. Its comments, order, line endings and other keys stay as
/// they are. Fails rather than change the meaning of anything else, as editing a value with an alias would.
auto with_settings(std::string text, const Settings& settings) -> Result<std::string>;

}  // namespace portico::tuning
