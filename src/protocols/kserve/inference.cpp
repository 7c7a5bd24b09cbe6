#include "protocols/kserve/inference.h"

#include <algorithm>
#include <memory>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "media/ranking.h"
#include "protocols/kserve/classes.h"

namespace portico::kserve {
namespace {

auto read_window(const Window& window, const Tensor& described) -> Result<Tensor> {
  Buffer buffer = Buffer::allocate(window.size);
  PORTICO_TRY(window.region->read(window.offset, buffer.view));
  return Tensor::from_bytes(described.type, described.shape, std::move(buffer).freeze());
}

auto write_window(const Window& window, const Tensor& tensor, const std::stop_token& abandoned) -> Result<void> {
  // A client that has given up may be using the region for its next request.
  if (abandoned.stop_requested()) return fail(Errc::cancelled, "the client has left");
  if (tensor.data.view.size() <= window.size) return window.region->write(window.offset, tensor.data.view);
  return invalid("it is {} {}, which takes {} bytes, but its shared_memory_byte_size is {}", name_of(tensor.type),
                 describe(tensor.shape), tensor.data.view.size(), window.size);
}

/// The default signature comes first, but a request's inputs may lead to another.
auto find_output(const ModelVersion& model, std::string_view name) -> const TensorSpec* {
  for (const auto& [signature, stage] : model.servables) {
    const std::vector<TensorSpec>& specs = stage->signature().outputs;
    if (const auto position = index_of(specs, name)) return &specs[*position];
  }
  return nullptr;
}

auto shape_output(NamedTensor& output, const OutputForm& wanted, const ModelVersion& model, const ReplyForm& form)
    -> Result<void> {
  if (wanted.window.region) return write_window(wanted.window, output.tensor, form.abandoned);
  if (wanted.classes == 0) return {};
  PORTICO_ASSIGN(output.tensor, classify(output.tensor, spec_of(output, model), model.row_axis, wanted.classes));
  return {};
}

/// Makes the timeout a deadline, unless the model's queue refuses no request of that priority for being late.
void apply_timeout(Inference& inference) {
  Request& request = inference.request;
  if (inference.timeout >= request.deadline) return;
  const QueueSpec& queue = inference.model->spec.queue;
  if (queue.rule_for(queue.priority_for(request.priority)).late_goes_last) return;
  request.deadline = inference.timeout;
  inference.form.has_queue_timeout = true;
}

/// Passes on each response, and then exactly one last response or error.
class StreamSink final : public Sink {
 public:
  StreamSink(ModelHandle model, ReplyForm form, Lease lease, detail::OnEachReply on_reply)
      : model_{std::move(model)}, form_{std::move(form)}, lease_{std::move(lease)}, on_reply_{std::move(on_reply)} {}

  void deliver(Response response) override {
    if (response.last) {
      last_ = std::move(response);
    } else {
      pass_on(std::move(response));
    }
  }

  void complete(Result<void> outcome) override {
    lease_.release();
    form_.is_silent = !last_ && !form_.wants_empty_final;
    pass_on(std::move(outcome).transform([this] { return std::move(last_).value_or(Response{}); }));
  }

 private:
  void pass_on(Result<Response> answer) {
    if (has_ended_) return;
    ReplyForm form = form_;
    answer = shape_reply(std::move(answer), *model_, form);
    has_ended_ = !answer || answer->last;
    on_reply_(*model_, form, std::move(answer));
  }

  ModelHandle model_;
  ReplyForm form_;
  Lease lease_;
  detail::OnEachReply on_reply_;
  std::optional<Response> last_;
  bool has_ended_ = false;
};

}  // namespace

auto check_entry_count(std::size_t count, std::string_view what) -> Result<void> {
  if (count <= most_entries) return {};
  return invalid("the request has more {} than the limit of {}", what, most_entries);
}

auto parse_datatype(std::string_view name) -> Result<DType> {
  if (const auto type = dtype_named(name)) return *type;
  return invalid("datatype is {}, expected one of {}", quote(name), quote_all(dtypes, &DTypeRow::name));
}

auto about_input(std::string_view name, const Error& error) -> Error { return error.within("input " + quote(name)); }
auto about_output(std::string_view name, const Error& error) -> Error { return error.within("output " + quote(name)); }

auto defer_input(DType type, Shape shape, Window window, Inference& inference) -> Result<Tensor> {
  PORTICO_ASSIGN(const std::size_t count, checked_element_count(shape));
  if (const std::size_t size = count * width_of(type); type != DType::bytes && size != window.size) {
    return invalid("its shared_memory_byte_size is {}, expected {} for {} {}", window.size, size, name_of(type),
                   describe(shape));
  }
  inference.deferred.push_back({inference.request.inputs.size(), std::move(window)});
  return Tensor{type, std::move(shape)};
}

void carry_id(Inference& inference, const Caller& caller) {
  const std::string_view id = inference.form.id;
  caller.note_inference_id(id);
  inference.request.id = id.empty() ? caller.request_id() : id;
}

auto check_form(const Inference& inference) -> Result<void> {
  for (std::size_t index = 0; index < inference.form.outputs.size(); ++index) {
    if (inference.form.top == 0 && inference.form.outputs[index].classes == 0) continue;
    const std::string& name = inference.request.outputs[index].name;
    const TensorSpec* spec = find_output(*inference.model, name);
    if (spec == nullptr || class_count(*spec)) continue;  // The model reports an unknown name.
    return invalid("output {} is {}, which has no classes to rank; expected numbers with an axis of classes",
                   quote(name), describe(*spec));
  }
  return {};
}

auto spec_of(const NamedTensor& output, const ModelVersion& model) -> const TensorSpec& {
  return *find_output(model, output.name);
}

auto shape_reply(Result<Response> answer, const ModelVersion& model, ReplyForm& form) -> Result<Response> {
  if (!answer) {
    Error error = about_model(model.spec.name, answer.error());
    // Clients that set `timeout` expect its expiry to look like overload.
    if (form.has_queue_timeout && error.code == Errc::deadline_exceeded) error.code = Errc::unavailable;
    return Failure{std::move(error)};
  }
  if (answer->outputs.size() < form.outputs.size()) {
    std::erase_if(form.outputs, [&](const OutputForm& wanted) {
      return !std::ranges::contains(answer->outputs, wanted.name, &NamedTensor::name);
    });
  }
  if (form.outputs.empty()) std::ranges::sort(answer->outputs, {}, &NamedTensor::name);
  for (std::size_t index = 0; index < form.outputs.size(); ++index) {
    NamedTensor& output = answer->outputs[index];
    const auto shaped = shape_output(output, form.outputs[index], model, form);
    if (!shaped) return Failure{about_model(model.spec.name, about_output(output.name, shaped.error()))};
  }
  return answer;
}

void detail::prepare(Inference& inference) {
  apply_timeout(inference);
  ReplyForm& form = inference.form;
  for (auto&& [output, wanted] : std::views::zip(form.outputs, inference.request.outputs)) output.name = wanted.name;
}

void detail::submit_to_streaming_model(Inference& inference, Lease lease, OnEachReply on_reply) {
  const ModelHandle model = inference.model;
  if (!inference.form.takes_stream) {
    const Error error{Errc::unsupported,
                      "it is decoupled: it streams its responses; call it over gRPC's ModelStreamInfer"};
    lease.release();
    on_reply(*model, inference.form, Failure{refusal(*model, error, inference.request.arrival)});
    return;
  }
  model->submit(std::move(inference.request),
                std::make_unique<StreamSink>(model, std::move(inference.form), std::move(lease), std::move(on_reply)));
}

auto detail::bytes_in_windows(const Inference& inference) -> std::uint64_t {
  const auto counted = [](const Window& window) { return std::min<std::uint64_t>(window.size, 1UZ << 40); };
  std::uint64_t total = 0;
  for (const DeferredInput& input : inference.deferred) total += counted(input.window);
  for (const OutputForm& output : inference.form.outputs) total += counted(output.window);
  return total;
}

auto detail::open_windows(Inference& inference, Lease& lease) -> Result<void> {
  inference.form.abandoned = inference.request.cancellation;
  for (const DeferredInput& input : inference.deferred) PORTICO_TRY(lease.grow(input.window.size));
  for (const auto& [position, window] : std::exchange(inference.deferred, {})) {
    NamedTensor& input = inference.request.inputs[position];
    auto tensor = read_window(window, input.tensor);
    if (!tensor) return Failure{about_input(input.name, tensor.error())};
    input.tensor = *std::move(tensor);
  }
  return {};
}

}  // namespace portico::kserve
