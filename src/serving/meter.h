#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "serving/job.h"
#include "serving/statistics.h"

namespace portico {

class Buckets;
struct Measurements;

/// Counts one version's requests and runs. Callable from any thread: each counts in a shard of its own, whose lock and
/// cache lines it shares only with a reader, and reading adds the shards up.
class Meter {
 public:
  /// A reply on its way to a client. Its time is counted when this goes, so the meter must last until then.
  class [[nodiscard]] Reply {
   public:
    Reply() = default;
    Reply(Reply&&) = delete;
    ~Reply();

   private:
    friend class Meter;
    Reply(Meter& meter, Arrival arrival, TimePoint answered, bool has_succeeded)
        : meter_{&meter}, arrival_{arrival}, answered_{answered}, has_succeeded_{has_succeeded} {}

    Meter* meter_ = nullptr;
    Arrival arrival_;
    TimePoint answered_;
    bool has_succeeded_ = false;
  };

  /// Without `has_rows`, axis 0 is not an axis of rows, and every request counts as one row.
  explicit Meter(bool has_rows) : has_rows_{has_rows} {}
  ~Meter();

  /// Counts all of `Measurements`, and not only its statistics. Call it before the first request, and then keep the
  /// meter until none is in flight: a reply may outlast its version.
  void keep_details(std::shared_ptr<const Buckets> buckets);

  void count_admission();

  /// For an admitted job, before its sink hears of it.
  auto count_end(const Job& job, std::optional<Errc> failure, RunTimes run) -> Reply;

  /// For a request that was never admitted.
  void count_refusal(Errc cause, Arrival arrival);

  /// For a run that succeeded, before its jobs are ended.
  void count_run(std::span<const Job> jobs, RunTimes run);

  auto read() const -> Measurements;

 private:
  struct Shard;

  auto own_shard() -> Shard&;
  auto rows_in(const Job& job) const -> std::int64_t;
  void count_failure(Measurements& counted, Errc cause, const Endpoint* endpoint, Duration taken) const;
  void count_success(Measurements& counted, const Job& job, RunTimes run) const;

  std::array<std::atomic<Shard*>, 256> shards_{};  // Each is made when its thread first counts.
  std::shared_ptr<const Buckets> buckets_;
  bool has_rows_;
};

}  // namespace portico
