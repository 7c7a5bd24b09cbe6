#pragma once

#include <chrono>
#include <cstdint>
#include <map>

#include "base/clock.h"

namespace portico {

struct Tally {
  std::uint64_t count = 0;
  Duration total{};

  void operator+=(const Tally& other) {
    count += other.count;
    total += other.total;
  }
};

/// What one version has done since it was loaded, without its trials and warm-up.
struct Statistics {
  /// Larger runs are listed under the next power of two, so that clients cannot make the list grow without end.
  static constexpr std::int64_t most_exact_rows = 1024;

  std::chrono::system_clock::time_point last_request;

  // By request.
  Tally succeeded;
  Tally failed;
  Tally queued;
  Tally computed;  ///< Each request counts the whole of the run that it shared.

  std::uint64_t rows = 0;              ///< Of the requests that succeeded. One with no axis of rows counts as 1.
  std::map<std::int64_t, Tally> runs;  ///< By the rows in them.

  auto all_runs() const -> Tally {
    Tally all;
    for (const auto& [size, tally] : runs) all += tally;
    return all;
  }
};

}  // namespace portico
