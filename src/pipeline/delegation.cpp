#include "pipeline/delegation.h"

#include <algorithm>
#include <new>

#include "base/byte_budget.h"
#include "base/text.h"
#include "serving/meter.h"
#include "serving/single_response.h"

namespace portico {
namespace {

template <class Action>
auto within_memory(Action action) -> decltype(action()) try {
  return action();
} catch (const std::bad_alloc&) {
  return no_memory();
}

}  // namespace

void Delegation::run() {
  note(within_memory([this] { return begin(); }));
  act();
}

void Delegation::make(Call call, Stage& stage) {
  const Request& own = job_.request;
  const bool offers_thread = call.may_use_callers_thread && std::this_thread::get_id() == callers_thread_;
  Job job{.request = {.inputs = std::move(call.inputs),
                      .outputs = std::move(call.outputs),
                      .parameters = own.parameters,
                      .priority = own.priority,
                      .deadline = own.deadline,
                      .cancellation = cancellation_of(call),
                      .id = own.id,
                      .callers = own.callers,
                      .caller_loop = offers_thread ? own.caller_loop : nullptr},
          .sink = single_response([self = shared_from_this(), tag = call.tag](Result<Response>&& response) {
            self->receive({tag, std::move(response)});
          }),
          .is_urgent = job_.is_urgent,
          .caller_waits = offers_thread && job_.caller_waits};
  ++open_calls_;
  try {
    stage.accept(std::move(job));
  } catch (const std::bad_alloc&) {
    refuse_for_lack_of_memory({&job, 1});  // NOLINT(bugprone-use-after-move): it has no sink if it was taken.
  }
}

auto Delegation::cancellation_of(const Call& call) -> std::stop_token {
  if (call.is_alone) return job_.request.cancellation;
  if (!on_cancellation_) {
    calls_cancellation_ = std::stop_source{};
    on_cancellation_.emplace(job_.request.cancellation, CancelCalls{calls_cancellation_});
  }
  return calls_cancellation_.get_token();
}

void Delegation::receive(Answer answer) {
  std::unique_lock lock{mutex_};
  answers_.push_back(std::move(answer));
  if (std::exchange(is_acting_, true)) return;
  lock.unlock();
  act();
}

/// With nothing, it also leaves the next answer to the thread that brings it.
auto Delegation::next_answer() -> std::optional<Answer> {
  const std::scoped_lock lock{mutex_};
  is_acting_ = !answers_.empty();
  if (!is_acting_) return std::nullopt;
  Answer answer = std::move(answers_.back());
  answers_.pop_back();
  return answer;
}

void Delegation::act() {
  while (open_calls_ > 0) {
    auto answer = next_answer();
    if (!answer) return;
    --open_calls_;
    note(within_memory([&] { return take(answer->tag, std::move(answer->response)); }));
  }

  auto outcome = failure_ ? Failure{*std::move(failure_)} : within_memory([this] { return conclude(); });
  let_go();
  const RunTimes times{job_.waiting_since, Clock::now()};
  if (outcome && job_.meter) job_.meter->count_run({&job_, 1}, times);
  job_.end(std::move(outcome), times);  // From here on the pipeline may be freed.
}

void Delegation::note(Result<void> outcome) {
  if (outcome || failure_) return;
  failure_ = std::move(outcome).error();
  calls_cancellation_.request_stop();
}

auto take_output(Response& response, const TensorSpec& spec) -> Result<std::optional<Tensor>> {
  const auto output = std::ranges::find(response.outputs, spec.name, &NamedTensor::name);
  if (output != response.outputs.end()) return std::move(output->tensor);
  if (spec.optional) return std::nullopt;
  return fail(Errc::internal, "it gave no output {}, only {}", quote(spec.name),
              quote_all(response.outputs, &NamedTensor::name));
}

}  // namespace portico
