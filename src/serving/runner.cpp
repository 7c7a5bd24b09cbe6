#include "serving/runner.h"

#include <algorithm>
#include <new>
#include <numeric>
#include <utility>

#include <absl/container/inlined_vector.h>

#include "serving/batching.h"
#include "serving/meter.h"
#include "tensor/rows.h"

namespace portico {
namespace {

using Inputs = absl::InlinedVector<const Tensor*, 8>;
using Positions = absl::InlinedVector<std::size_t, 8>;

auto inputs_by_position(std::span<const NamedTensor> arranged, const Signature& signature) -> Inputs {
  Inputs inputs;
  auto next = arranged.begin();
  for (const TensorSpec& spec : signature.inputs) {
    inputs.push_back(next != arranged.end() && next->name == spec.name ? &(next++)->tensor : nullptr);
  }
  return inputs;
}

auto wanted_outputs(const Request& request, const Signature& signature) -> Positions {
  Positions positions(request.outputs.empty() ? signature.outputs.size() : 0);
  std::ranges::iota(positions, 0UZ);
  for (const WantedOutput& output : request.outputs) positions.push_back(*index_of(signature.outputs, output.name));
  return positions;
}

auto fits(const WantedOutput& output, std::size_t size) -> bool {
  return output.buffer.data() != nullptr && size <= output.buffer.size();
}

/// Lets the engine write into the caller's own memory.
class CallerBuffers final : public OutputAllocator {
 public:
  CallerBuffers(const Request& request, const Signature& signature) : request_{request}, signature_{signature} {}

  auto allocate(std::size_t output, std::size_t size) -> Result<Buffer> override {
    const auto wanted = std::ranges::find(request_.outputs, signature_.outputs[output].name, &WantedOutput::name);
    if (wanted == request_.outputs.end() || !fits(*wanted, size)) return OutputAllocator::allocate(output, size);
    return Buffer{wanted->buffer.first(size)};
  }

 private:
  const Request& request_;
  const Signature& signature_;
};

/// Names the tensors, and copies any that the engine did not write where the caller wanted it.
auto make_response(const Request& request, const Signature& signature, std::span<Tensor> tensors) -> Response {
  Response response;
  response.outputs.reserve(tensors.size());
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    Tensor& tensor = tensors[index];
    if (request.outputs.empty()) {
      response.outputs.push_back({signature.outputs[index].name, std::move(tensor)});
      continue;
    }
    const WantedOutput& wanted = request.outputs[index];
    if (const Bytes data = tensor.data.view; fits(wanted, data.size()) && wanted.buffer.data() != data.data()) {
      std::ranges::copy(data, wanted.buffer.begin());
      tensor.data = {wanted.buffer.first(data.size())};
    }
    response.outputs.push_back({wanted.name, std::move(tensor)});
  }
  return response;
}

auto join_inputs(std::span<const Job> jobs) -> std::vector<NamedTensor> {
  std::vector<NamedTensor> joined;
  std::vector<const Tensor*> parts(jobs.size());
  for (const NamedTensor& input : jobs.front().request.inputs) {
    std::ranges::transform(jobs, parts.begin(),
                           [&](const Job& job) { return &job.request.inputs[joined.size()].tensor; });
    joined.push_back({input.name, join_rows(parts)});
  }
  return joined;
}

/// Sorted.
auto outputs_wanted_by_any(std::span<const Job> jobs, const Signature& signature) -> Positions {
  Positions all;
  for (const Job& job : jobs) {
    for (const std::size_t output : wanted_outputs(job.request, signature)) {
      if (const auto* place = std::ranges::lower_bound(all, output); place == all.end() || *place != output) {
        all.insert(place, output);
      }
    }
  }
  return all;
}

/// One for each job, from the outputs at the positions `computed` of their shared run.
auto split_outputs(std::span<const Job> jobs, const Signature& signature, const Positions& computed,
                   std::span<Tensor> outputs) -> std::vector<Response> {
  std::vector<Response> responses;
  responses.reserve(jobs.size());
  std::vector<Tensor> own_rows;
  std::vector<Tensor> wanted;
  for (const Job& job : jobs) {
    own_rows.clear();
    wanted.clear();
    for (Tensor& rest : outputs) own_rows.push_back(take_rows(rest, rows_of(job.request)));
    for (const std::size_t output : wanted_outputs(job.request, signature)) {
      wanted.push_back(std::move(own_rows[std::ranges::lower_bound(computed, output) - computed.begin()]));
    }
    responses.push_back(make_response(job.request, signature, wanted));
  }
  return responses;
}

void count_run(std::span<const Job> jobs, RunTimes times) {
  const auto counted = std::ranges::find_if(jobs, [](const Job& job) { return job.meter != nullptr; });
  if (counted != jobs.end()) counted->meter->count_run(jobs, times);
}

}  // namespace

void Runner::run(std::span<Job> jobs, TimePoint now) try {
  const auto ended = std::ranges::remove_if(jobs, [now](Job& job) { return job.end_if_abandoned(now); });
  jobs = jobs.first(jobs.size() - ended.size());
  if (jobs.size() == 1) {
    run_alone(jobs.front(), now);
  } else if (!jobs.empty() && !try_together(jobs, now)) {
    for (Job& job : jobs) run_alone(job, Clock::now());
  }
} catch (const std::bad_alloc&) {
  refuse_for_lack_of_memory(jobs);
}

auto Runner::run(const Batch& batch, OutputAllocator& allocator) -> Result<std::vector<Tensor>> {
  if (alternative_) {
    if (auto outputs = alternative_->try_run(batch, allocator)) return *std::move(outputs);
  }
  std::unique_ptr<Replica> replica = idle_.take();
  if (!replica) {
    PORTICO_ASSIGN(replica, make_replica());
  }
  auto outputs = replica->run(batch, allocator);
  idle_.put(std::move(replica));
  return outputs;
}

auto Runner::add_replica() -> Result<void> {
  PORTICO_ASSIGN(auto replica, make_replica());
  idle_.put(std::move(replica));
  return {};
}

auto Runner::make_replica() -> Result<std::unique_ptr<Replica>> {
  has_replica_ = true;
  return network_->make_replica();
}

auto Runner::answer(const Request& request) -> Result<Response> try {
  const Signature& signature = network_->signature();
  CallerBuffers allocator{request, signature};
  PORTICO_ASSIGN(auto tensors,
                 run({inputs_by_position(request.inputs, signature), wanted_outputs(request, signature)}, allocator));
  return make_response(request, signature, tensors);
} catch (const std::bad_alloc&) {
  return fail(Errc::unavailable, "there is not enough memory to run this request; try again, or send less at once");
}

void Runner::run_alone(Job& job, TimePoint now) {
  Result<Response> outcome = answer(job.request);
  const RunTimes times{now, Clock::now()};
  if (outcome) count_run({&job, 1}, times);
  job.end(std::move(outcome), times);
}

auto Runner::try_together(std::span<Job> jobs, TimePoint now) -> bool {
  std::vector<Response> responses;
  try {
    const Signature& signature = network_->signature();
    const std::vector<NamedTensor> inputs = join_inputs(jobs);
    const Positions computed = outputs_wanted_by_any(jobs, signature);
    OutputAllocator allocator;
    auto outputs = run({inputs_by_position(inputs, signature), computed}, allocator);

    const auto has_every_row = [rows = inputs.front().tensor.shape.front()](const Tensor& output) {
      return !output.shape.empty() && output.shape.front() == rows;
    };
    if (!outputs || !std::ranges::all_of(*outputs, has_every_row)) return false;
    responses = split_outputs(jobs, signature, computed, *outputs);
  } catch (const std::bad_alloc&) {
    return false;  // No job has ended yet, and alone each needs less.
  }
  const RunTimes times{now, Clock::now()};
  count_run(jobs, times);
  for (std::size_t index = 0; index < jobs.size(); ++index) jobs[index].end(std::move(responses[index]), times);
  return true;
}

}  // namespace portico
