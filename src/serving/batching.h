#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <variant>
#include <vector>

#include "serving/job.h"

namespace portico {

/// How large a batch of several requests may grow. A lone request may be any size. By default none share.
struct BatchLimits {
  std::int64_t rows = 0;
  std::size_t bytes = 0;
  bool counts_requests = false;  ///< Each request is one row, and any may share, since they are never joined.

  /// Set where a row is one `bytes` element, which the model pads to the longest in its batch: how many bytes of
  /// padding cost as much as a run of their own would. A batch has no more than that.
  std::optional<std::size_t> padding;
};

/// Rows of different sizes that run padded to the longest.
struct RaggedRows {
  std::int64_t count = 0;
  std::size_t longest = 0;
  std::size_t total = 0;

  auto with(std::size_t row_size) const -> RaggedRows;
  auto fits(const BatchLimits& limits) const -> bool;
};

struct ModelSpec;

/// For a model whose batching is on, and whose requests must fit `allowed`.
auto limits_of_batches(const ModelSpec& spec, const Signature& allowed) -> BatchLimits;

/// Batches of large rows are short, since longer ones outgrow a core's caches.
inline constexpr BatchLimits large_row_limits{.rows = 8, .bytes = 2560UZ << 10};

/// Decides which requests join a batch. It keeps a reference to the first.
class BatchPlan {
 public:
  BatchPlan(const Request& first, BatchLimits limits);

  auto is_full() const -> bool { return taken_.count >= limits_.rows; }

  /// Counts the request in, if it has the same inputs with like rows and there is room for it.
  auto try_add(const Request& request) -> bool;

 private:
  auto take_room(const Request& request) -> bool;

  const Request* first_;
  BatchLimits limits_;
  RaggedRows taken_;  // Their longest is measured only if they are padded.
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
