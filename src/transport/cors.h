#pragma once

// Tells a web page's requests from those of other clients, which none of this concerns.

#include <cstdint>
#include <string>
#include <string_view>

#include "transport/cors_settings.h"
#include "transport/http.h"

namespace portico::transport {

/// "*", or an origin as a person typed it, in the form that browsers send.
auto parse_origin(std::string_view text) -> Result<std::string>;

/// The value of Access-Control-Allow-Origin for the reply, which lives in `cors`, or nothing if it gets none.
auto check_origin(const Headers& headers, const CorsSettings& cors) -> Result<std::string_view>;

/// Refuses a page that counts as the server's own only because its DNS name now points here. `port` is the listener's.
auto check_not_rebound(const Headers& headers, const CorsSettings& cors, std::uint16_t port) -> Result<void>;

auto is_preflight(const RequestHead& head) -> bool;
auto answer_preflight(const Headers& headers, const CorsSettings& cors) -> HttpResponse;

/// Lets the pages of `origin` read the response and its headers.
void share_with(std::string_view origin, const CorsSettings& cors, HttpResponse& response);

}  // namespace portico::transport
