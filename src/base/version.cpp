#include "base/version.h"

namespace portico {

auto program_version() -> std::string_view { return PORTICO_VERSION; }

}  // namespace portico
