#pragma once

// The families of OpenVINO Model Server.

#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "metrics/settings.h"

namespace portico {
class Buckets;
}

namespace portico::metrics {

struct Series;

/// The families listed, or else those that are on by default. A name that is not served adds a note.
auto ovms_settings(std::span<const std::string> listed, std::vector<std::string>& notes) -> Settings;

auto ovms_bounds() -> std::span<const Duration>;

void write_ovms(std::string& text, const Settings& settings, std::span<const Series> all, const Buckets& buckets);

}  // namespace portico::metrics
