#include "media/ctc.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <utility>

namespace portico {
namespace {

/// The first of equals, and never NaN unless all are. An alphabet may have 20,000 letters, so the maximum is taken in
/// lanes, which the compiler turns into vectors.
auto best_class(std::span<const float> scores) -> std::size_t {
  std::array<float, 16> lanes{};
  lanes.fill(-std::numeric_limits<float>::infinity());
  std::span rest = scores;
  for (; rest.size() >= lanes.size(); rest = rest.subspan(lanes.size())) {
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) lanes[lane] = std::max(lanes[lane], rest[lane]);
  }
  float best = std::ranges::max(lanes);
  for (const float score : rest) best = std::max(best, score);
  return static_cast<std::size_t>(std::ranges::find(scores, best) - scores.begin()) % scores.size();
}

}  // namespace

auto decode_ctc(std::span<const float> scores, std::span<const std::string> labels, bool blank_is_last) -> Reading {
  const std::size_t classes = labels.size() + 1;
  const std::size_t blank = blank_is_last ? labels.size() : 0;
  Reading reading;
  double total = 0;
  double count = 0;
  for (std::size_t previous = blank; !scores.empty(); scores = scores.subspan(classes)) {
    const std::size_t best = best_class(scores.first(classes));
    if (std::exchange(previous, best) == best || best == blank) continue;
    reading.text += labels[blank_is_last ? best : best - 1];
    total += scores[best];
    ++count;
  }
  if (count > 0) reading.score = static_cast<float>(total / count);
  return reading;
}

}  // namespace portico
