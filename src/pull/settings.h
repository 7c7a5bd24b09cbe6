#pragma once

#include <chrono>
#include <string>

#include "base/clock.h"

namespace portico {

struct PullSettings {
  /// An interpreter or an environment's folder. Empty for the python3 beside the program, or else on the PATH.
  std::string python;
  /// Between looks at remote repositories. Zero for none after the first.
  Duration interval = std::chrono::seconds{30};
};

}  // namespace portico
