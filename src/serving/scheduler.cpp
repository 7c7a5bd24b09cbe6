#include "serving/scheduler.h"

#include <algorithm>
#include <functional>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <absl/container/inlined_vector.h>

namespace portico {
namespace {

/// More than this in one turn would keep the loop's other connections waiting.
constexpr std::size_t most_gathered = 256;

/// An overrun may be the machine's doing rather than the model's, so the demotion ends. Lasting this many times the
/// overrun, it keeps overruns to a hundredth of the loop's time.
constexpr int demotion_factor = 100;

/// How long a loop goes on to the jobs that its answers bring, before its sockets get their turn.
constexpr Duration longest_sequel = std::chrono::microseconds{500};

/// The jobs that this thread's loop has gathered in its current turn.
struct Gathering {
  const Scheduler* scheduler;
  std::vector<Job> jobs;
};
thread_local std::vector<Gathering> gatherings;

/// Set while this thread serves gathered jobs: the schedulers to which their answers have brought more.
using Sequels = absl::InlinedVector<std::shared_ptr<Scheduler>, 4>;
thread_local Sequels* sequels = nullptr;

auto make_queue(const std::shared_ptr<Runner>& runner, const SchedulePolicy& policy, const QueueResources& resources)
    -> std::shared_ptr<WorkQueue> {
  if (!policy.probation) {
    return std::make_shared<WorkQueue>(resources, policy.queue,
                                       [runner](std::span<Job> jobs) { runner->run(jobs, Clock::now()); });
  }
  return make_probationary_queue(runner, *policy.probation, policy.queue, resources);
}

}  // namespace

Scheduler::Scheduler(std::shared_ptr<Runner> runner, SchedulePolicy policy, const QueueResources& resources)
    : runner_{std::move(runner)},
      policy_{std::move(policy)},
      quick_batch_{policy_.probation ? BatchLimits{} : policy_.queue.batch},
      queue_{make_queue(runner_, policy_, resources)} {
  for (const Shape& shape : policy_.quick_shapes) {
    quick_batch_.rows = std::min(quick_batch_.rows, shape.empty() ? 0 : shape[0]);
  }
}

void Scheduler::accept(Job&& job) {
  if (job.caller_waits && is_quick(job.request)) {
    run_for_caller(job);
  } else if (job.request.caller_loop && is_quick(job.request)) {
    gather_on_loop(std::move(job));
  } else {
    queue_->push(std::move(job));
  }
}

auto Scheduler::is_quick(const Request& request) const -> bool {
  const auto fits = [](const NamedTensor& input, const Shape& largest) {
    return std::ranges::equal(input.tensor.shape, largest, std::less_equal{});
  };
  return !policy_.quick_shapes.empty() && std::ranges::equal(request.inputs, policy_.quick_shapes, fits);
}

/// An overrun here delays nobody else, so it demotes nothing.
void Scheduler::run_for_caller(Job& job) {
  if (policy_.loops_take_turns && !queue_->try_begin_turn()) {
    queue_->push(std::move(job));
    return;
  }
  runner_->run({&job, 1}, job.waiting_since);
  if (policy_.loops_take_turns) queue_->end_turn();
}

void Scheduler::gather_on_loop(Job&& job) {
  auto gathering = std::ranges::find(gatherings, this, &Gathering::scheduler);
  if (gathering == gatherings.end()) {
    gathering = gatherings.insert(gathering, {this});
    if (sequels) {
      sequels->push_back(shared_from_this());
    } else {
      serve_after_turn(*job.request.caller_loop);
    }
  }
  if (gathering->jobs.size() < most_gathered) {
    gathering->jobs.push_back(std::move(job));
  } else {
    queue_->push(std::move(job));
  }
}

/// A pipeline's next step has all its jobs once this one has answered, so it need not wait for another turn.
void Scheduler::serve_after_turn(Executor& loop) {
  loop.post([self = shared_from_this(), &loop] mutable {
    Sequels due{std::move(self)};
    sequels = &due;
    const absl::Cleanup leave_the_rest = [&] {
      sequels = nullptr;
      for (const auto& scheduler : due) scheduler->serve_after_turn(loop);
    };
    TimePoint now = Clock::now();
    const TimePoint end = now + longest_sequel;
    do {
      const auto first = std::move(due.front());
      due.erase(due.begin());
      first->serve_gathered(now);
    } while (!due.empty() && now < end);
  });
}

/// Keeps `now` up to date, since reading the clock is a good part of what a tiny step costs.
void Scheduler::serve_gathered(TimePoint& now) {
  const auto own = std::ranges::find(gatherings, this, &Gathering::scheduler);
  std::vector<Job> gathered = std::move(own->jobs);
  gatherings.erase(own);

  std::span<Job> jobs = gathered;
  if (!policy_.loops_take_turns) {
    jobs = run_on_loop(jobs, now);
  } else if (queue_->try_begin_turn()) {
    jobs = run_on_loop(jobs, now);
    queue_->end_turn();
  }
  for (Job& job : jobs) queue_->push(std::move(job));
}

/// Returns the jobs that are left for the workers.
auto Scheduler::run_on_loop(std::span<Job> jobs, TimePoint& now) -> std::span<Job> {
  while (!jobs.empty() && now >= demoted_until_.load(std::memory_order_relaxed)) {
    BatchPlan plan{jobs.front().request, quick_batch_};
    std::size_t count = 1;
    while (count < jobs.size() && plan.try_add(jobs[count].request)) ++count;
    runner_->run(jobs.first(count), now);
    jobs = jobs.subspan(count);

    const TimePoint start = std::exchange(now, Clock::now());
    if (now - start > policy_.longest_quick_run) demoted_until_ = now + demotion_factor * (now - start);
  }
  return jobs;
}

}  // namespace portico
