#include "protocols/kserve/server_timing.h"

#include <chrono>
#include <format>

namespace portico::kserve {

auto server_timing(const StageTimes& times, TimePoint encoded) -> std::string {
  const auto span = [](TimePoint from, TimePoint to) {
    return std::chrono::duration<double, std::milli>{to - from}.count();
  };
  return std::format(
      "decode;dur={:.4f}, prepare;dur={:.4f}, queue;dur={:.4f}, run;dur={:.4f}, encode;dur={:.4f}, total;dur={:.4f}",
      span(times.received, times.decoded), span(times.decoded, times.prepared), span(times.prepared, times.started),
      span(times.started, times.answered), span(times.answered, encoded), span(times.received, encoded));
}

}  // namespace portico::kserve
