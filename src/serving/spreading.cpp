#include "serving/spreading.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>
#include <vector>

#include <absl/cleanup/cleanup.h>

#include "base/text.h"

namespace portico {
namespace {

/// Few runs gain from more, and on a larger machine the other cores may then be busy.
constexpr unsigned most_threads = 16;

class SpreadCopy final : public Runner::Alternative {
 public:
  SpreadCopy(std::unique_ptr<Runner> copy, Lease weights, WorkerPool& workers, unsigned threads)
      : copy_{std::move(copy)}, weights_{std::move(weights)}, workers_{workers}, other_cores_{threads - 1} {}

  auto try_run(const Batch& batch, OutputAllocator& allocator) -> std::optional<Result<std::vector<Tensor>>> override {
    if (is_running_.test_and_set()) return std::nullopt;
    const absl::Cleanup finish = [this] { is_running_.clear(); };
    if (!workers_.try_borrow(other_cores_)) return std::nullopt;
    const absl::Cleanup give_back = [this] { workers_.give_back(other_cores_); };
    return copy_->run(batch, allocator);
  }

 private:
  std::unique_ptr<Runner> copy_;
  Lease weights_;
  WorkerPool& workers_;
  unsigned other_cores_;
  std::atomic_flag is_running_;
};

}  // namespace

auto spread_lone_runs(Runner& runner, const IdleCores& idle, const LoadCopy& load_copy) -> Result<void> {
  // The last may overdraw, since a version that it replaces still holds its share.
  const std::size_t size = runner.network().facts().weight_bytes;
  if (size > idle.memory.capacity() || idle.memory.used() > idle.memory.capacity()) {
    return fail(Errc::too_large, "a second copy does not fit in the {} that all models have for them",
                describe_size(idle.memory.capacity()));
  }
  Lease weights{idle.memory};
  weights.force(size);
  const unsigned threads = std::min(idle.workers.size(), most_threads);
  PORTICO_ASSIGN(auto copy, load_copy(threads));
  runner.prefer(std::make_unique<SpreadCopy>(std::move(copy), std::move(weights), idle.workers, threads));
  return {};
}

}  // namespace portico
