#include "pipeline/graph_run.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "pipeline/delegation.h"
#include "pipeline/link_rules.h"

namespace portico {
namespace {

auto is_true(const Tensor& tensor) -> Result<bool> {
  if (tensor.type == DType::bytes || tensor.count() > 1) {
    return invalid("its condition is {} {}, expected one number or BOOL", name_of(tensor.type), describe(tensor.shape));
  }
  if (tensor.count() == 0) return false;
  if (tensor.type == DType::boolean) return tensor.data.view.front() != std::byte{};
  return visit_fixed_width(tensor.type, [&]<class T>(std::type_identity<T>) { return tensor.values<T>()[0] != T{}; });
}

/// Into the caller's buffer if it has one. Else it is copied only if it is an input that the caller merely lent.
void place(Tensor& tensor, MutableBytes buffer) {
  const Bytes data = tensor.data.view;
  if (buffer.data() != nullptr && data.size() <= buffer.size()) {
    std::ranges::copy(data, buffer.begin());
    tensor.data = {buffer.first(data.size())};
  } else if (!tensor.data.owner) {
    tensor.data = Buffer::copy_of(data).freeze();
  }
}

class GraphRun final : public Delegation {
 public:
  GraphRun(const Graph& graph, Job&& job)
      : Delegation{std::move(job)}, graph_{graph}, values_(graph.slots), awaited_(graph.steps.size()) {}

 private:
  struct Value {
    std::optional<Tensor> tensor;
    std::size_t readers = 0;  ///< That have yet to read it. The last one drops it.
  };

  auto begin() -> Result<void> override {
    find_what_is_needed();
    Slot slot = 0;
    for (auto& [name, tensor] : request().inputs) {
      while (graph_.signature.inputs[slot].name != name) ++slot;
      if (values_[slot].readers > 0) values_[slot].tensor = tensor;
      tensor.data = {};  // Its shape stays, for the statistics.
    }
    return start_ready_steps();
  }

  auto take(std::size_t index, Result<Response> response) -> Result<void> override {
    if (has_failed()) return {};
    const Graph::Step& step = graph_.steps[index];
    if (auto kept = keep_outputs(step, std::move(response)); !kept) return blame(step, kept.error());
    release_followers(step);
    return start_ready_steps();
  }

  auto conclude() -> Result<Response> override {
    Response response;
    const std::vector<WantedOutput>& wanted = request().outputs;
    response.outputs.reserve(wanted_.size());
    for (const auto [position, output] : std::views::enumerate(wanted_)) {
      const TensorSpec& spec = graph_.signature.outputs[output];
      auto value = read(graph_.outputs[output]);
      if (!value && spec.optional) continue;
      Tensor tensor = value ? *std::move(value) : no_rows_of(spec);
      if (graph_.loose_shapes) fit_row_axis(tensor, spec);
      place(tensor, wanted.empty() ? MutableBytes{} : wanted[position].buffer);
      response.outputs.push_back({spec.name, std::move(tensor)});
    }
    return response;
  }

  void let_go() override { values_.clear(); }

  static auto blame(const Graph::Step& step, const Error& error) -> Failure {
    return Failure{error.within("step " + quote(step.name))};
  }

  auto outputs_of(const Graph::Step& step) -> std::span<Value> {
    return std::span{values_}.subspan(step.first_output, step.stage->signature().outputs.size());
  }

  /// Counts each value's readers, from the wanted outputs backwards. A step that nobody reads is never ready.
  void find_what_is_needed() {
    const auto will_read = [this](const Choice& choice) {
      for (const Slot slot : choice) ++values_[slot].readers;
    };
    for (const WantedOutput& output : request().outputs) {
      wanted_.push_back(*index_of(graph_.signature.outputs, output.name));
    }
    while (request().outputs.empty() && wanted_.size() < graph_.outputs.size()) wanted_.push_back(wanted_.size());
    for (const std::size_t output : wanted_) will_read(graph_.outputs[output]);

    for (std::size_t index = graph_.steps.size(); index-- > 0;) {
      const Graph::Step& step = graph_.steps[index];
      const bool is_read = std::ranges::any_of(outputs_of(step), [](const Value& value) { return value.readers > 0; });
      awaited_[index] = is_read ? step.leaders : step.leaders + 1;
      if (!is_read) continue;
      for (const Graph::Input& input : step.inputs) will_read(input.from);
      if (step.gate) ++values_[step.gate->slot].readers;
      if (step.leaders == 0) ready_.push_back(index);
    }
  }

  auto read(std::span<const Slot> choice) -> std::optional<Tensor> {
    std::optional<Tensor> chosen;
    for (const Slot slot : choice) {
      Value& value = values_[slot];
      const bool is_last = --value.readers == 0;
      if (!chosen && is_last) chosen = std::move(value.tensor);
      if (!chosen && !is_last) chosen = value.tensor;
      if (is_last) value.tensor.reset();
    }
    return chosen;
  }

  auto start_ready_steps() -> Result<void> {
    while (!ready_.empty()) {
      const std::size_t index = ready_.back();
      ready_.pop_back();
      if (auto started = start(index); !started) return blame(graph_.steps[index], started.error());
    }
    return {};
  }

  auto is_open(const Graph::Gate& gate) -> Result<bool> {
    const auto condition = read({&gate.slot, 1});
    if (!condition) return false;
    return is_true(*condition).transform([&](bool truth) { return truth != gate.negated; });
  }

  auto start(std::size_t index) -> Result<void> {
    const Graph::Step& step = graph_.steps[index];
    const Signature& signature = step.stage->signature();
    PORTICO_ASSIGN(bool runs, step.gate ? is_open(*step.gate) : true);

    Call call{.tag = index, .is_alone = open_calls() == 0 && ready_.empty()};
    call.inputs.reserve(step.inputs.size());
    for (const auto& [port, from] : step.inputs) {
      const TensorSpec& spec = signature.inputs[port];
      if (auto tensor = read(from)) {
        if (graph_.loose_shapes) fit_row_axis(*tensor, spec);
        call.inputs.push_back({spec.name, *std::move(tensor)});
      } else if (!spec.optional) {
        const bool is_clients = from.back() < graph_.signature.inputs.size();
        if (runs && is_clients && !graph_.inputs_skip_steps) {
          return invalid("it needs the input {}, which the request leaves out",
                         quote(graph_.signature.inputs[from.back()].name));
        }
        runs = false;
      }
    }
    if (!runs) {
      release_followers(step);
      return {};
    }
    for (const auto [spec, value] : std::views::zip(signature.outputs, outputs_of(step))) {
      if (value.readers > 0) call.outputs.push_back({spec.name});
    }
    make(std::move(call), *step.stage);
    return {};
  }

  auto keep_outputs(const Graph::Step& step, Result<Response> response) -> Result<void> {
    if (!response) return Failure{std::move(response).error()};
    for (const auto [spec, value] : std::views::zip(step.stage->signature().outputs, outputs_of(step))) {
      if (value.readers == 0) continue;
      PORTICO_ASSIGN(value.tensor, take_output(*response, spec));
    }
    return {};
  }

  void release_followers(const Graph::Step& step) {
    for (const std::size_t follower : step.followers) {
      if (--awaited_[follower] == 0) ready_.push_back(follower);
    }
  }

  using Indices = absl::InlinedVector<std::size_t, 8>;

  const Graph& graph_;
  std::vector<Value> values_;
  Indices awaited_;  // For each step, how many it still waits for.
  Indices ready_;
  Indices wanted_;  // Positions of outputs, in the order asked for.
};

class GraphStage final : public Stage {
 public:
  explicit GraphStage(Graph graph) : graph_{std::move(graph)} {}

  auto signature() const -> const Signature& override { return graph_.signature; }
  void accept(Job&& job) override { std::make_shared<GraphRun>(graph_, std::move(job))->run(); }

 private:
  Graph graph_;
};

}  // namespace

auto make_graph_stage(Graph graph) -> std::shared_ptr<Stage> { return std::make_shared<GraphStage>(std::move(graph)); }

}  // namespace portico
