#include "serving/probation.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

namespace portico {
namespace {

/// A batch delays its first request, so it may take at most this share of the time of its rows one by one.
constexpr double slowest_paying_share = 0.9;

auto input_bytes(std::span<const Job> jobs) -> std::size_t {
  std::size_t total = 0;
  for (const Job& job : jobs) {
    for (const NamedTensor& input : job.request.inputs) total += input.tensor.data.view.size();
  }
  return total;
}

/// Callable from any thread.
class Judge {
 public:
  Judge(std::shared_ptr<Runner> runner, Probation probation)
      : runner_{std::move(runner)}, probation_{std::move(probation)} {}

  void preside_over(WorkQueue& queue) { queue_ = &queue; }

  void serve(std::span<Job> jobs) {
    const Turn turn = jobs.size() > 1 ? next_turn() : Turn::apart;
    if (turn == Turn::check) check_rows();
    if (turn == Turn::time_apart || turn == Turn::time_together) {
      run_timed(jobs, turn == Turn::time_together);
    } else {
      run(jobs, turn == Turn::together);
    }
  }

 private:
  enum class Phase { unchecked, checking, timing, passed, failed };
  enum class Turn { check, time_apart, time_together, apart, together };

  auto next_turn() -> Turn {
    const std::scoped_lock lock{mutex_};
    if (phase_ == Phase::passed) return Turn::together;
    if (phase_ == Phase::timing) return timed_turns_++ % 2 == 0 ? Turn::time_together : Turn::time_apart;
    if (phase_ != Phase::unchecked) return Turn::apart;
    phase_ = Phase::checking;
    return Turn::check;
  }

  void check_rows() {
    const char* objection = probation_.object_to_rows();
    if (objection) veto(objection);
    const std::scoped_lock lock{mutex_};
    phase_ = objection ? Phase::failed : Phase::timing;
  }

  void run(std::span<Job> jobs, bool together) {
    const std::size_t at_once = together ? jobs.size() : 1;
    for (; !jobs.empty(); jobs = jobs.subspan(at_once)) runner_->run(jobs.first(at_once), Clock::now());
  }

  void run_timed(std::span<Job> jobs, bool together) {
    // A job that nobody waits for takes no time, and would flatter its batch.
    const bool is_fair = std::ranges::none_of(jobs, [now = Clock::now()](Job& job) { return job.is_abandoned(now); });
    const auto bytes = static_cast<double>(input_bytes(jobs));
    const TimePoint start = probation_.now();
    run(jobs, together);
    const auto taken = static_cast<double>((probation_.now() - start).count());
    if (is_fair && record(taken / bytes, together) == Phase::failed) {
      veto("its batches were no quicker than their rows one by one");
    }
  }

  /// The verdict, if this time brings it.
  auto record(double time_per_byte, bool together) -> std::optional<Phase> {
    const std::scoped_lock lock{mutex_};
    if (phase_ != Phase::timing) return std::nullopt;
    if (auto& times = together ? together_ : apart_; times.size() < Probation::pairs) times.push_back(time_per_byte);
    if (std::min(together_.size(), apart_.size()) < Probation::pairs) return std::nullopt;

    std::size_t paying = 0;
    for (const auto [shared, alone] : std::views::zip(together_, apart_)) {
      if (shared <= slowest_paying_share * alone) ++paying;
    }
    phase_ = paying > Probation::pairs / 2 ? Phase::passed : Phase::failed;
    return phase_;
  }

  void veto(const char* reason) {
    queue_->stop_batching();
    probation_.on_veto(reason);
  }

  std::shared_ptr<Runner> runner_;
  Probation probation_;
  WorkQueue* queue_ = nullptr;  // Which owns this.

  std::mutex mutex_;
  Phase phase_ = Phase::unchecked;
  std::size_t timed_turns_ = 0;
  std::vector<double> apart_;
  std::vector<double> together_;
};

}  // namespace

auto make_probationary_queue(std::shared_ptr<Runner> runner, Probation probation, QueuePolicy policy,
                             const QueueResources& resources) -> std::shared_ptr<WorkQueue> {
  const auto judge = std::make_shared<Judge>(std::move(runner), std::move(probation));
  auto queue =
      std::make_shared<WorkQueue>(resources, std::move(policy), [judge](std::span<Job> jobs) { judge->serve(jobs); });
  judge->preside_over(*queue);
  return queue;
}

}  // namespace portico
