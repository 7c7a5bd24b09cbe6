#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backend/engine.h"
#include "base/spares.h"
#include "serving/job.h"

namespace portico {

/// Runs jobs on the calling thread, on a replica that no other thread is using. Callable from any thread.
class Runner {
 public:
  /// Another way to run the model's batches, which may decline any of them.
  class Alternative {
   public:
    virtual ~Alternative() = default;
    virtual auto try_run(const Batch& batch, OutputAllocator& allocator)
        -> std::optional<Result<std::vector<Tensor>>> = 0;
  };

  explicit Runner(std::unique_ptr<Network> network) : network_{std::move(network)} {}

  auto network() const -> const Network& { return *network_; }

  /// Ends every job. Several must have been accepted by one `BatchPlan`. If their shared run fails or its rows do not
  /// add up, each runs again alone, so that no caller's answer depends on a neighbour.
  void run(std::span<Job> jobs, TimePoint now);

  /// Runs one valid request, which no statistics count.
  auto answer(const Request& request) -> Result<Response>;

  /// As `Replica::run`.
  auto run(const Batch& batch, OutputAllocator& allocator) -> Result<std::vector<Tensor>>;

  /// Makes a replica ahead of need. The next run uses it.
  auto add_replica() -> Result<void>;

  /// Offers it every run first. Call it only while nothing is running.
  void prefer(std::unique_ptr<Alternative> alternative) { alternative_ = std::move(alternative); }

  auto has_run() const -> bool { return has_replica_; }

 private:
  void run_alone(Job& job, TimePoint now);
  auto try_together(std::span<Job> jobs, TimePoint now) -> bool;
  auto make_replica() -> Result<std::unique_ptr<Replica>>;

  std::unique_ptr<Network> network_;
  std::unique_ptr<Alternative> alternative_;
  std::atomic<bool> has_replica_ = false;
  Spares<Replica> idle_;
};

}  // namespace portico
