#pragma once

#include <string_view>

#include "base/clock.h"

namespace portico {

/// One of a protocol's calls that run a model. Each is a constant, and is known by its address.
struct Endpoint {
  std::string_view protocol;
  std::string_view carrier;  ///< "REST" or "gRPC".
  std::string_view method;
};

/// Where a client's request came in, and when its last byte had.
struct Arrival {
  const Endpoint* endpoint = nullptr;  ///< Null if it came from within the process, or if nobody times it.
  TimePoint time;
};

/// When a request passed from each stage to the next. A stage that it did not need takes no time.
struct StageTimes {
  TimePoint received;
  TimePoint decoded;   ///< From its wire form.
  TimePoint prepared;  ///< Its pictures and text are tensors.
  TimePoint started;
  TimePoint answered;
};

}  // namespace portico
