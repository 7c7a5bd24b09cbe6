#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <variant>
#include <vector>

#include "serving/job.h"

namespace portico {

/// How large a batch of several requests may grow. A lone request may be any size. By default none share.
struct BatchLimits {
  std::int64_t rows = 0;
  std::size_t bytes = 0;
  bool counts_requests = false;  ///< Each request is one row, and any may share, since they are never joined.
};

struct ModelSpec;

/// For a model whose batching is on, and whose requests must fit `allowed`.
auto limits_of_batches(const ModelSpec& spec, const Signature& allowed) -> BatchLimits;

/// Decides which requests join a batch. It keeps a reference to the first.
class BatchPlan {
 public:
  BatchPlan(const Request& first, BatchLimits limits);

  auto is_full() const -> bool { return room_.rows <= 0; }

  /// Counts the request in, if it has the same inputs with like rows and there is room for it.
  auto try_add(const Request& request) -> bool;

 private:
  auto take_room(const Request& request) -> bool;

  const Request* first_;
  BatchLimits room_;
};

/// The rows of a request that a plan has accepted.
inline auto rows_of(const Request& request) -> std::int64_t { return request.inputs.front().tensor.shape.front(); }

/// The most rows that every required input allows.
auto most_rows(const Signature& signature) -> std::int64_t;

/// How long a batch may wait to grow. By default it never does.
struct BatchDelay {
  Duration longest{};
  std::vector<std::size_t> preferred_rows;
};

struct Dispatch {
  std::int64_t most_rows;

  auto operator==(const Dispatch&) const -> bool = default;
};

struct WaitUntil {
  TimePoint time;

  auto operator==(const WaitUntil&) const -> bool = default;
};

using BatchDecision = std::variant<Dispatch, WaitUntil>;

/// Whether the batch at the front of a queue goes now. It waits only while it could grow: until it is full or of a
/// preferred size, the next job cannot join it, or its oldest job has waited long enough.
auto decide_batch(const std::deque<Job>& waiting, BatchLimits limits, const BatchDelay& delay, TimePoint now)
    -> BatchDecision;

}  // namespace portico
