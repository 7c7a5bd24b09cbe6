#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <span>

#include "serving/job.h"
#include "serving/statistics.h"

namespace portico {

/// Counts one version's requests and runs. Callable from any thread: threads count in different shards, so that they
/// seldom share a lock or a cache line, and `read` adds the shards up.
class Meter {
 public:
  /// Without `has_rows`, axis 0 is not an axis of rows, and every request counts as one row.
  explicit Meter(bool has_rows) : has_rows_{has_rows} {}

  void count_success(const Job& job, RunTimes run);
  void count_failure(Duration taken);

  /// For a run that succeeded, before its jobs are ended.
  void count_run(std::span<const Job> jobs, RunTimes run);

  auto read() const -> Statistics;

 private:
  struct alignas(64) Shard {
    mutable std::mutex mutex;
    Statistics counted;
  };

  auto own_shard() -> Shard&;
  auto rows_in(const Job& job) const -> std::int64_t;

  std::array<Shard, 16> shards_;
  bool has_rows_;
};

}  // namespace portico
