#pragma once

#include <string>

#include "backend/arrival.h"

namespace portico::kserve {

/// The value of a Server-Timing header, for a request whose reply was ready at `encoded`.
auto server_timing(const StageTimes& times, TimePoint encoded) -> std::string;

}  // namespace portico::kserve
