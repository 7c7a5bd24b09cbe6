#pragma once

#include <span>
#include <string>
#include <string_view>

#include "tuning/load.h"

namespace portico::tuning {

/// An SVG of latency, on a logarithmic axis, against throughput. The headings may be any bytes.
auto draw_chart(std::string_view title, std::string_view subtitle, std::span<const Measurement> steps) -> std::string;

}  // namespace portico::tuning
