#pragma once

#include <span>
#include <string>
#include <string_view>

#include "client/messages.h"

namespace portico::cli {

/// Someone else's text, whole, with control characters and bytes that are not UTF-8 escaped.
auto escape_controls(std::string_view text) -> std::string;

/// A reply for people to read. `row_names` head the rankings or detections, if there is one for each row.
auto report(const client::Reply& reply, std::span<const std::string> row_names) -> std::string;

}  // namespace portico::cli
