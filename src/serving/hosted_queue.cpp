#include "serving/hosted_queue.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.h"
#include "serving/meter.h"

namespace portico {
namespace {

/// Of a job that has callers. It holds the job's place in the wait graph for as long as that is queued.
class WaitingSink final : public Sink {
 public:
  WaitingSink(std::unique_ptr<Sink> next, WaitGraph::Handle wait) : next_{std::move(next)}, wait_{std::move(wait)} {}

  auto unwrap() -> std::unique_ptr<Sink> { return std::move(next_); }

  void deliver(Response response) override { next_->deliver(std::move(response)); }
  void complete(Result<void> outcome) override {
    wait_.reset();
    next_->complete(std::move(outcome));
  }

 private:
  std::unique_ptr<Sink> next_;
  WaitGraph::Handle wait_;
};

/// Those of `given` that are wanted, in the order wanted. A model may leave some out.
template <class Wanted>
auto pick_outputs(std::vector<NamedTensor> given, const std::vector<Wanted>& wanted) -> std::vector<NamedTensor> {
  if (std::ranges::equal(given, wanted, {}, &NamedTensor::name, &Wanted::name)) return given;
  std::vector<NamedTensor> picked;
  for (const Wanted& output : wanted) {
    const auto found = std::ranges::find(given, output.name, &NamedTensor::name);
    if (found != given.end()) picked.push_back(*found);
  }
  return picked;
}

/// The jobs that an instance took together.
struct Run {
  std::shared_ptr<const HostedQueue> queue;  ///< It has their signatures.
  std::vector<Job> jobs;
  TimePoint start;
  bool is_counted = false;
};

class JobSink final : public Sink {
 public:
  JobSink(std::shared_ptr<Run> run, Job& job, const Signature& signature)
      : run_{std::move(run)}, job_{job}, signature_{signature} {}

  void deliver(Response response) override {
    const std::vector<WantedOutput>& wanted = job_.request.outputs;
    response.outputs = wanted.empty() ? pick_outputs(std::move(response.outputs), signature_.outputs)
                                      : pick_outputs(std::move(response.outputs), wanted);
    response.times = job_.stage_times({run_->start, Clock::now()});
    job_.sink->deliver(std::move(response));
  }

  void complete(Result<void> outcome) override {
    const Meter::Reply reply = job_.meter ? count(outcome) : Meter::Reply{};
    for (NamedTensor& input : job_.request.inputs) input.tensor.data = {};  // Its rows may have yet to be counted.
    std::exchange(job_.sink, nullptr)->complete(std::move(outcome));
  }

 private:
  auto count(const Result<void>& outcome) -> Meter::Reply {
    const RunTimes times{run_->start, Clock::now()};
    if (!outcome) return job_.meter->count_end(job_, outcome.error().code, times);
    if (!std::exchange(run_->is_counted, true)) job_.meter->count_run(run_->jobs, times);
    return job_.meter->count_end(job_, std::nullopt, times);
  }

  std::shared_ptr<Run> run_;
  Job& job_;
  const Signature& signature_;
};

}  // namespace

class HostedQueue::Entrance final : public Stage {
 public:
  Entrance(std::shared_ptr<HostedQueue> queue, std::string name) : queue_{std::move(queue)}, name_{std::move(name)} {}

  auto signature() const -> const Signature& override { return queue_->setup_.signatures.at(name_); }
  auto check_room() -> Result<void> override { return queue_->queue_->check_room(); }

  void accept(Job&& job) override {
    job.request.signature = name_;  // The caller may have known it by another.
    queue_->push(std::move(job));
  }

 private:
  std::shared_ptr<HostedQueue> queue_;
  std::string name_;
};

HostedQueue::HostedQueue(Setup setup, const QueueResources& resources, std::shared_ptr<WaitGraph> waits)
    : setup_{std::move(setup)},
      waits_{std::move(waits)},
      queue_{std::make_shared<WorkQueue>(resources, setup_.policy)} {}

auto HostedQueue::entrance(const std::string& signature) -> std::shared_ptr<Stage> {
  return std::make_shared<Entrance>(shared_from_this(), signature);
}

void HostedQueue::push(Job&& job) {
  if (job.request.callers) {
    auto wait = waits_->wait_for(node_, *job.request.callers);
    if (!wait) {
      job.refuse(fail(Errc::unavailable,
                      "the call from model {} would wait for ever, since every instance is itself waiting for such a "
                      "call; break the circle of calls, or give the model more than {} in instance_group",
                      quote(job.request.callers->model), setup_.instances)
                     .error());
      return;
    }
    job.sink = std::make_unique<WaitingSink>(std::move(job.sink), *std::move(wait));
  }
  queue_->push(std::move(job));
}

auto HostedQueue::take(Executor& instance) -> std::vector<Call> {
  std::vector<Call> calls;
  while (calls.empty()) {
    std::vector<Job> jobs = queue_->take(instance);
    if (jobs.empty()) break;
    const TimePoint now = Clock::now();
    const auto ended = std::ranges::remove_if(jobs, [now](Job& job) { return job.end_if_abandoned(now); });
    jobs.erase(ended.begin(), ended.end());

    const auto run = std::make_shared<Run>(shared_from_this(), std::move(jobs), now);
    calls.reserve(run->jobs.size());
    for (Job& job : run->jobs) {
      job.on_cancellation.reset();
      if (job.request.callers) job.sink = static_cast<WaitingSink&>(*job.sink).unwrap();
      calls.push_back({&job.request, std::make_unique<JobSink>(run, job, setup_.signatures.at(job.request.signature))});
    }
  }
  return calls;
}

void HostedQueue::set_fault(Executor& instance, std::optional<Error> fault) {
  std::unique_lock lock{mutex_};
  std::erase(faulty_, &instance);
  if (fault) faulty_.push_back(&instance);
  if (faulty_.size() < setup_.instances) {
    queue_->reopen();
    return;
  }
  std::vector<Job> waiting = queue_->close(*fault);
  lock.unlock();
  for (Job& job : waiting) job.refuse(*fault);
}

auto HostedQueue::occupy(std::span<const std::shared_ptr<const CallChain>> callers) -> Occupation {
  auto chain = std::make_shared<const CallChain>(setup_.model, callers.empty() ? nullptr : callers.front());
  return {chain, waits_->occupy(node_, *chain, callers)};
}

}  // namespace portico
