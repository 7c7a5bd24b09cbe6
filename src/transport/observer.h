#pragma once

// What a server is told of each HTTP request and gRPC call as it ends, on its event loop.

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"

namespace portico::transport {

enum class Carrier { http1, http2, grpc };

struct Outcome {
  Carrier carrier;
  std::string_view route;     ///< The pattern or gRPC path in the router, which it lives as long as. Empty if none fit.
  int status;                 ///< HTTP's, or gRPC's code.
  std::optional<Errc> cause;  ///< Of a failure. `cancelled` if the client left.
};

class Observer {
 public:
  virtual ~Observer() = default;
  virtual void on_outcome(const Outcome& outcome) = 0;
};

/// Most of the text here is a client's, and may be any bytes. What is unknown is empty.
struct AccessRecord {
  Outcome outcome;
  Duration duration;  ///< From the arrival of the head until the reply was ready.
  std::size_t bytes_sent;
  std::string peer;
  std::string method;
  std::string path;  ///< Without the query, where clients put secrets.
  std::string key_name;
  std::string model;
  std::string request_id;
  std::string inference_id;
  std::string trace_id;
  std::string parent_span_id;
};

using AccessLog = std::function<void(const AccessRecord&)>;

}  // namespace portico::transport
