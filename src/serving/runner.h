#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "backend/engine.h"
#include "serving/job.h"

namespace portico {

/// Runs jobs on the calling thread, on a replica that no other thread is using. Callable from any thread.
class Runner {
 public:
  explicit Runner(std::unique_ptr<Network> network) : network_{std::move(network)} {}

  auto network() const -> const Network& { return *network_; }

  /// Ends every job. Several must have been accepted by one `BatchPlan`. If their shared run fails or its rows do not
  /// add up, each runs again alone, so that no caller's answer depends on a neighbour.
  void run(std::span<Job> jobs, TimePoint now);

  /// Runs one valid request, which no statistics count.
  auto answer(const Request& request) -> Result<Response>;

  /// Makes a replica ahead of need. The next run uses it.
  auto add_replica() -> Result<void>;

  /// Call it only while nothing is running.
  auto has_run() const -> bool { return !idle_.empty(); }

 private:
  auto run(const Batch& batch, OutputAllocator& allocator) -> Result<std::vector<Tensor>>;
  void run_alone(Job& job, TimePoint now);
  auto try_together(std::span<Job> jobs, TimePoint now) -> bool;
  auto take_replica() -> Result<std::unique_ptr<Replica>>;

  std::unique_ptr<Network> network_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Replica>> idle_;
};

}  // namespace portico
