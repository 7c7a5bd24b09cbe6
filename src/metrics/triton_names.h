#pragma once

// The families of Triton Inference Server.

#include <span>
#include <string>

#include "metrics/settings.h"

namespace portico {
class Buckets;
}

namespace portico::metrics {

struct MachineUse;
struct Series;

/// Which of the families that can be turned off are wanted.
struct TritonChoices {
  bool latencies = true;
  bool machine = true;
};

auto triton_settings(TritonChoices choices) -> Settings;

void write_triton(std::string& text, const Settings& settings, std::span<const Series> all, const Buckets& buckets);
void write_triton(std::string& text, const Settings& settings, const MachineUse& machine);

}  // namespace portico::metrics
