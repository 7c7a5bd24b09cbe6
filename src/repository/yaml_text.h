#pragma once

#include <string_view>

#include "base/result.h"
#include "repository/yaml.h"

namespace portico::yaml {

/// As `read_file`, for `plain_text` that is in no file. An error starts with the line.
auto read_text(std::string_view text) -> Result<Node>;

}  // namespace portico::yaml
