#include "protocols/mindspore/instances.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "serving/leased_tensor.h"
#include "serving/pipeline_spec.h"
#include "serving/single_response.h"

namespace portico::mindspore {
namespace {

/// Enough to fill the batches of several replicas, while it leaves most of the queue to other callers.
auto rows_in_wave(const Method& method, std::size_t max_queue) -> std::size_t {
  constexpr std::size_t largest = 256;
  const ModelSpec& spec = method.model().spec;
  const std::size_t own_limit = spec.queue.rule_for(spec.queue.priority_for(0)).max_size;
  const std::size_t room = own_limit > 0 ? std::min(own_limit, max_queue) : max_queue;

  // All of a pipeline's steps may wait in one queue at once.
  const auto pipeline = spec.pipelines.find(method.signature_name());
  const std::size_t steps = pipeline == spec.pipelines.end() ? 1 : pipeline->second.spec->steps.size();
  return std::clamp(room / 4 / std::max(steps, 1UZ), 1UZ, largest);
}

auto size_of(const Tensors& tensors) -> std::size_t {
  std::size_t size = tensors.size() * sizeof(NamedTensor);
  for (const auto& [name, tensor] : tensors) size += name.size() + tensor.data.view.size();
  return size;
}

/// Submits a call's instances a wave at a time, so that any number of them fit through the model's queue.
class Run : public std::enable_shared_from_this<Run> {
 public:
  Run(Call call, const Services& services, Reply reply)
      : call_{std::move(call)}, services_{services}, reply_{std::move(reply)} {}

  void submit_wave(Executor* loop) {
    const std::size_t most_rows = rows_in_wave(call_.method, services_.options.max_queue);
    unfinished_ = 1;
    for (std::size_t rows = 0; rows < most_rows && submitted_ < count(); ++submitted_) {
      ++unfinished_;
      rows += submit(submitted_, loop);
    }
    finish_one();
  }

 private:
  auto count() const -> std::size_t { return call_.instances.size(); }

  /// Gives the rows that it takes.
  auto submit(std::size_t index, Executor* loop) -> std::int64_t {
    const Method& method = call_.method;
    Request request{.signature = method.signature_name(),
                    .inputs = *std::move(call_.instances[index]),
                    .deadline = call_.deadline,
                    .cancellation = call_.cancellation,
                    .id = call_.id,
                    .caller_loop = loop,
                    .arrival = call_.arrival};
    Lease padding{call_.lease.budget()};
    const auto fit = method.fit_inputs(request.inputs, padding);
    if (!fit) {
      method.model().count_refusal(fit.error().code, call_.arrival);
      settle(index, Failure{fit.error()});
      return 1;
    }
    method.model().submit(std::move(request),
                          single_response([self = shared_from_this(), index, fit = *fit,
                                           padding = std::move(padding)](Result<Response> answer) mutable {
                            padding.release();
                            self->settle(index, self->outputs_of(std::move(answer), fit));
                          }));
    return std::max<std::int64_t>(fit->rows, 1);
  }

  auto outputs_of(Result<Response> answer, const Fit& fit) const -> Instance {
    PORTICO_ASSIGN(Response response, std::move(answer));
    drop_leases(response.outputs);
    call_.method.fit_outputs(response.outputs, fit);
    return std::move(response.outputs);
  }

  /// What must wait for other instances counts against the budget.
  auto make_room_for(const Instance& outcome) -> Result<void> {
    if (count() == 1) return {};
    const std::scoped_lock lock{lease_mutex_};
    return call_.lease.grow(outcome ? size_of(*outcome) : outcome.error().message.size());
  }

  void settle(std::size_t index, Instance outcome) {
    if (const auto room = make_room_for(outcome); !room) outcome = Failure{room.error()};
    if (!outcome) outcome = Failure{about_model(call_.method.model().spec.name, outcome.error())};
    call_.instances[index] = std::move(outcome);
    finish_one();
  }

  void finish_one() {
    if (--unfinished_ > 0 || call_.cancellation.stop_requested()) return;
    if (submitted_ == count()) {
      reply_(call_);
    } else {
      services_.workers.post([self = shared_from_this()] { self->submit_wave(nullptr); });
    }
  }

  Call call_;
  const Services& services_;
  Reply reply_;
  std::size_t submitted_ = 0;
  std::atomic<std::size_t> unfinished_ = 0;  // The wave's instances, and its submitting.
  std::mutex lease_mutex_;
};

}  // namespace

auto Call::add(Tensors inputs) -> Result<void> {
  const std::vector<TensorSpec>& specs = method.signature().inputs;
  for (std::size_t index = 0; index < specs.size(); ++index) {
    if (!inputs[index].name.empty() || specs[index].optional) continue;
    return invalid("input {} is missing; the inputs are {}", quote(specs[index].name),
                   quote_all(specs, &TensorSpec::name));
  }
  std::erase_if(inputs, [](const NamedTensor& input) { return input.name.empty(); });

  // A few bytes on the wire become all this, or a refusal for want of room.
  constexpr std::size_t bookkeeping = 512;
  if (!instances.empty()) PORTICO_TRY(lease.grow(bookkeeping + specs.size() * sizeof(NamedTensor)));
  instances.emplace_back(std::move(inputs));
  return {};
}

void run(Call call, Executor* loop, const Services& services, Reply reply) {
  std::make_shared<Run>(std::move(call), services, std::move(reply))->submit_wave(loop);
}

auto common_error(std::span<const Instance> instances) -> const Error* {
  const auto is_as_first = [&](const Instance& other) { return !other && other.error() == instances.front().error(); };
  return !instances.front() && std::ranges::all_of(instances, is_as_first) ? &instances.front().error() : nullptr;
}

}  // namespace portico::mindspore
