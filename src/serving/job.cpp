#include "serving/job.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "base/byte_budget.h"
#include "serving/meter.h"

namespace portico {
namespace {

auto why_abandoned(const Job& job) -> Failure {
  if (job.request.cancellation.stop_requested()) {
    return fail(Errc::cancelled, "the request was cancelled before it ran");
  }
  if (job.request.deadline <= job.refused_at) {
    return fail(Errc::deadline_exceeded, "the request's deadline passed before it could run");
  }
  return fail(Errc::unavailable, "the request waited for its queue's timeout of {} ms; try again",
              std::chrono::duration<double, std::milli>{job.refused_at - job.waiting_since}.count());
}

}  // namespace

auto Job::after_waiting(Duration wait) const -> TimePoint {
  return waiting_since + std::min(wait, never - waiting_since);
}

auto Job::stage_times(RunTimes run) const -> StageTimes {
  return {request.arrival.endpoint ? request.arrival.time : arrived, arrived, waiting_since, run.start, run.end};
}

auto Job::is_abandoned(TimePoint now) const -> bool {
  return request.cancellation.stop_requested() || now >= std::min(request.deadline, refused_at);
}

auto Job::end_if_abandoned(TimePoint now) -> bool {
  if (!is_abandoned(now)) return false;
  end(why_abandoned(*this), {now, now});
  return true;
}

void Job::end(Result<Response> outcome, RunTimes run) {
  // First, so that a caller who has its answer finds it counted.
  const auto failure = outcome ? std::nullopt : std::optional{outcome.error().code};
  const Meter::Reply reply = meter ? meter->count_end(*this, failure, run) : Meter::Reply{};

  if (outcome) outcome->times = stage_times(run);
  request.inputs.clear();
  const std::unique_ptr<Sink> receiver = std::move(sink);
  receiver->complete(
      std::move(outcome).transform([&](Response&& response) { receiver->deliver(std::move(response)); }));
}

void Job::refuse(Error error) {
  const TimePoint now = Clock::now();
  end(Failure{std::move(error)}, {now, now});
}

void refuse_for_lack_of_memory(std::span<Job> jobs) {
  for (Job& job : jobs) {
    if (job.sink) job.refuse(no_memory().error());
  }
}

}  // namespace portico
