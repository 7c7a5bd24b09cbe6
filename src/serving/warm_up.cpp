#include "serving/warm_up.h"

#include <algorithm>
#include <deque>
#include <future>
#include <map>
#include <memory>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "serving/samples.h"
#include "serving/translator.h"
#include "serving/validation.h"
#include "tensor/strings.h"

namespace portico {
namespace {

/// Stands in for the workers, who may all be busy with other models.
class OwnThread final : public Executor {
 public:
  void post(Task task) override { tasks_.push_back(std::move(task)); }

  void run_all() {
    for (; !tasks_.empty(); tasks_.pop_front()) tasks_.front()();
  }

 private:
  std::deque<Task> tasks_;
};

/// Stands in for the scheduler.
class RunAtOnce final : public Stage {
 public:
  explicit RunAtOnce(Runner& runner) : runner_{runner} {}

  auto signature() const -> const Signature& override { return runner_.network().signature(); }
  void accept(Job&& job) override { runner_.run({&job, 1}, Clock::now()); }

 private:
  Runner& runner_;
};

/// Takes any number of responses.
class OutcomeSink final : public Sink {
 public:
  auto outcome() -> std::future<Result<void>> { return outcome_.get_future(); }

  void deliver(Response /*response*/) override {}
  void complete(Result<void> outcome) override { outcome_.set_value(std::move(outcome)); }

 private:
  std::promise<Result<void>> outcome_;
};

auto count_elements(DType type, Bytes data) -> Result<std::size_t> {
  if (type != DType::bytes) {
    if (data.size() % width_of(type) == 0) return data.size() / width_of(type);
    return invalid("its data has {} bytes, but each {} has {}", data.size(), name_of(type), width_of(type));
  }
  std::size_t count = 0;
  for (Bytes rest = data; rest.size() >= string_prefix_size; ++count) take_string(rest);
  PORTICO_TRY(check_strings(data, count));
  return count;
}

/// Makes one request's tensors, within the limit on a request's size.
class InputMaker {
 public:
  explicit InputMaker(std::size_t max_bytes) : max_bytes_{max_bytes}, room_{max_bytes} {}

  auto make(DType type, const WarmUpInput& input) -> Result<Tensor> {
    PORTICO_ASSIGN(const std::size_t count, checked_element_count(input.shape));
    if (!input.data.empty()) return repeat(type, input.shape, as_bytes(input.data));
    PORTICO_TRY(take_room(count, size_of_zero(type)));
    return input.random ? values_.draw(type, input.shape) : zero_tensor(type, input.shape);
  }

 private:
  auto repeat(DType type, const Shape& shape, Bytes data) -> Result<Tensor> {
    PORTICO_ASSIGN(const std::size_t given, count_elements(type, data));
    const std::size_t count = element_count(shape);
    if (count % given != 0) {
      return invalid("its data has {} elements, which do not evenly fill the shape {}", given, describe(shape));
    }
    PORTICO_TRY(take_room(count / given, data.size()));
    Buffer filled = Buffer::allocate(count / given * data.size());
    for (auto next = filled.view.begin(); next != filled.view.end();) next = std::ranges::copy(data, next).out;
    return Tensor::from_bytes(type, shape, std::move(filled).freeze());
  }

  auto take_room(std::size_t pieces, std::size_t size) -> Result<void> {
    if (pieces > room_ / size) {
      return fail(Errc::too_large, "the request would be over the limit of {}; shrink it or raise --max-request-size",
                  describe_size(max_bytes_));
    }
    room_ -= pieces * size;
    return {};
  }

  std::size_t max_bytes_;
  std::size_t room_;
  SampleValues values_;
};

/// Adds zeros for the inputs left out, with as many rows as the others have.
auto complete_inputs(std::map<std::string, WarmUpInput> inputs, const Signature& signature) {
  const bool has_rows = !inputs.empty() && !inputs.begin()->second.shape.empty();
  const std::int64_t rows = has_rows ? inputs.begin()->second.shape.front() : 1;
  for (const TensorSpec& spec : signature.inputs) {
    if (!spec.optional) inputs.try_emplace(spec.name, WarmUpInput{.shape = sample_shape(spec, rows)});
  }
  return inputs;
}

auto make_request(const WarmUp& warm_up, const Signature& signature, std::size_t max_bytes) -> Result<Request> {
  const auto inputs = warm_up.must_succeed ? warm_up.inputs : complete_inputs(warm_up.inputs, signature);
  Request request;
  for (const std::string& name : std::views::keys(inputs)) request.inputs.push_back({name});
  PORTICO_TRY(arrange(request, signature));

  InputMaker maker{max_bytes};
  for (auto& [name, tensor] : request.inputs) {
    const WarmUpInput& input = inputs.at(name);
    auto made = maker.make(input.type.value_or(signature.inputs[*index_of(signature.inputs, name)].type), input);
    if (!made) return Failure{made.error().within("input " + quote(name))};
    tensor = *std::move(made);
  }
  return request;
}

auto run(const Request& request, std::size_t count, Servable& model, OwnThread& thread) -> Result<void> {
  for (std::size_t turn = 0; turn < count; ++turn) {
    auto sink = std::make_unique<OutcomeSink>();
    auto outcome = sink->outcome();
    model.submit(request, std::move(sink));
    thread.run_all();
    PORTICO_TRY(outcome.get());
  }
  return {};
}

}  // namespace

auto run_warm_ups(const std::vector<WarmUp>& warm_ups, Runner& runner, const DeclaredView& view,
                  const Adaptation& adaptation, const ServingResources& resources) -> Result<std::vector<std::string>> {
  return run_warm_ups(warm_ups, std::make_shared<RunAtOnce>(runner), view, adaptation, resources, never);
}

auto run_warm_ups(const std::vector<WarmUp>& warm_ups, std::shared_ptr<Stage> model, const DeclaredView& view,
                  const Adaptation& adaptation, const ServingResources& resources, TimePoint deadline)
    -> Result<std::vector<std::string>> {
  std::vector<std::string> notes;
  if (warm_ups.empty()) return notes;

  OwnThread thread;
  const auto front = make_adapter(make_translator(std::move(model), view), adaptation, {},
                                  {{thread, resources.queues.alarms}, resources.budget, resources.limits});
  for (const WarmUp& warm_up : warm_ups) {
    const auto outcome =
        make_request(warm_up, front->signature(), resources.limits.max_tensor_bytes).and_then([&](Request request) {
          request.deadline = deadline;
          request.cancellation = resources.queues.stopping;
          return run(request, warm_up.count, *front, thread);
        });
    if (outcome) continue;
    Error error = outcome.error().within("warm-up " + quote(warm_up.name) + " failed");
    if (warm_up.must_succeed) return Failure{std::move(error)};
    notes.push_back(std::move(error.message));
  }
  return notes;
}

}  // namespace portico
