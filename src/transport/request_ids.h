#pragma once

// The ids by which a request is followed from one service's log to the next.

#include <string>
#include <string_view>

#include "transport/headers.h"

namespace portico::transport {

inline constexpr std::string_view request_id_header = "X-Request-Id";

/// The client's id, if it sent one that is fit to send back.
auto request_id_of(const Headers& headers) -> std::string_view;

auto make_request_id() -> std::string;

struct TraceParent {
  std::string_view trace_id;
  std::string_view span_id;
};

/// Reads W3C's `traceparent`. One that is malformed gives nothing, as that standard asks.
auto parse_trace_parent(std::string_view header) -> TraceParent;

}  // namespace portico::transport
