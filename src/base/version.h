#pragma once

#include <string_view>

namespace portico {

/// Portico's own, such as "1.2.0".
auto program_version() -> std::string_view;

}  // namespace portico
