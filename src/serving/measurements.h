#pragma once

#include <cstdint>
#include <map>

#include "backend/arrival.h"
#include "base/result.h"
#include "serving/histogram.h"
#include "serving/statistics.h"

namespace portico {

/// The requests that came in by one endpoint.
struct Traffic {
  std::uint64_t succeeded = 0;
  std::uint64_t failed = 0;

  // From the request's last byte until its reply is encoded.
  Histogram success_times;
  Histogram failure_times;

  void operator+=(const Traffic& other);
};

/// All that a meter counts. Nothing in it ever falls.
struct Measurements {
  Statistics statistics;

  // The rest stays empty unless the meter keeps details.
  std::uint64_t admitted = 0;
  std::map<Errc, std::uint64_t> failures;
  std::map<const Endpoint*, Traffic> traffic;  ///< Under null, the requests from within the process.
  std::uint64_t rows_run = 0;

  // The stages of the requests that succeeded, each for those that had it. Requests that share a run count it once.
  Histogram decoding;
  Histogram preparing;
  Histogram queueing;
  Histogram running;
  Histogram encoding;

  void operator+=(const Measurements& other);

  auto all_traffic() const -> Traffic;

  /// Admitted, and not yet replied to.
  auto in_flight() const -> std::uint64_t;
};

}  // namespace portico
