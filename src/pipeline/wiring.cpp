#include "pipeline/wiring.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "pipeline/link_rules.h"
#include "pipeline/step_order.h"

namespace portico {
namespace {

auto find_port(std::span<const TensorSpec> specs, const Port& port, std::string_view owner, std::string_view kind)
    -> Result<std::size_t> {
  const auto names = [&] { return quote_all(specs, &TensorSpec::name); };
  if (const auto* position = std::get_if<std::size_t>(&port)) {
    if (*position < specs.size()) return *position;
    return invalid("{0} has no {1} at position {2}; its {1}s are {3}", owner, kind, *position, names());
  }
  const auto& name = std::get<std::string>(port);
  if (const auto position = index_of(specs, name)) return *position;
  if (!name.empty()) return invalid("{0} has no {1} {2}; its {1}s are {3}", owner, kind, quote(name), names());
  if (specs.size() == 1) return 0;
  return invalid("{} has the {}s {}; name one of them", owner, kind, names());
}

auto declaration_of(const std::vector<DeclaredTensor>& all, std::string_view name) -> DeclaredTensor {
  const auto found = std::ranges::find(all, name, &DeclaredTensor::name);
  if (found == all.end()) return {};
  return {.type = found->type, .shape = found->model_shape ? found->model_shape : found->shape};
}

class Wiring {
 public:
  Wiring(const PipelineSpec& spec, const DeclaredInterface& declared, SkippedOutput skipped)
      : spec_{spec},
        declared_{declared},
        skipped_{skipped},
        graph_{.inputs_skip_steps = spec.inputs_skip_steps, .loose_shapes = spec.loose_shapes} {}

  auto wire(const MakeStage& make_stage) && -> Result<Graph> {
    PORTICO_TRY(add_inputs());
    PORTICO_ASSIGN(const auto order, order_steps(spec_.steps));
    for (const OrderedStep& step : order) {
      if (auto added = add_step(step, make_stage); !added) return Failure{about_step(*step.spec, added.error())};
    }
    if (spec_.outputs.empty()) return invalid("the pipeline has no outputs");
    for (const PipelineOutput& output : spec_.outputs) {
      if (auto linked = link_output(output); !linked) return about_output(output, linked.error());
    }

    // Only now is it known who reads each input.
    infer_inputs();
    for (const auto [ordered, step] : std::views::zip(order, graph_.steps)) {
      if (auto checked = check_links(step); !checked) return Failure{about_step(*ordered.spec, checked.error())};
    }
    for (const auto [output, choice] : std::views::zip(spec_.outputs, graph_.outputs)) {
      if (auto added = describe_output(output.name, choice); !added) return about_output(output, added.error());
    }
    graph_.slots = values_.size();
    return std::move(graph_);
  }

 private:
  struct Value {
    TensorSpec spec;
    std::string title;  ///< For messages.
    bool may_be_absent = false;
    std::vector<TensorSpec> readers;  ///< Of an input of the pipeline.
  };

  static auto about_output(const PipelineOutput& output, const Error& error) -> Failure {
    return Failure{error.within("the pipeline's output " + quote(output.name))};
  }

  auto add_inputs() -> Result<void> {
    for (const PipelineInput& input : spec_.inputs) {
      if (index_of(graph_.signature.inputs, input.name)) return invalid("two inputs are named {}", quote(input.name));
      graph_.signature.inputs.push_back({input.name});
      values_.push_back({.title = "the pipeline's input " + quote(input.name), .may_be_absent = input.optional});
    }
    return {};
  }

  auto find_slot(const Link& link) const -> Result<Slot> {
    if (link.step.empty()) return find_port(graph_.signature.inputs, link.port, "the pipeline", "input");
    const auto step = std::ranges::find(graph_.steps, link.step, &Graph::Step::name);
    if (step == graph_.steps.end()) return invalid("there is no step {}", quote(link.step));
    return find_port(step->stage->signature().outputs, link.port, "step " + quote(link.step), "output")
        .transform([&](std::size_t port) { return step->first_output + port; });
  }

  auto connect(std::span<const Link> links, const TensorSpec& reader) -> Result<Choice> {
    if (links.empty()) return invalid("a link has no source");
    Choice choice;
    for (const Link& link : links) {
      PORTICO_ASSIGN(const Slot slot, find_slot(link));
      if (link.step.empty()) values_[slot].readers.push_back(reader);
      choice.push_back(slot);
    }
    return choice;
  }

  auto may_be_absent(const Choice& choice) const -> bool {
    return std::ranges::all_of(choice, [this](Slot slot) { return values_[slot].may_be_absent; });
  }

  auto connect_inputs(const StepSpec& spec, const Signature& signature) -> Result<std::vector<Graph::Input>> {
    std::vector<Graph::Input> inputs;
    for (const Feed& feed : spec.inputs) {
      PORTICO_ASSIGN(const std::size_t port, find_input(signature, feed.port));
      if (std::ranges::contains(inputs, port, &Graph::Input::port)) {
        return invalid("its input {} is fed twice", quote(signature.inputs[port].name));
      }
      PORTICO_ASSIGN(Choice from, connect(feed.from, signature.inputs[port]));
      inputs.push_back({port, std::move(from)});
    }
    for (std::size_t port = 0; const TensorSpec& input : signature.inputs) {
      if (std::ranges::contains(inputs, port++, &Graph::Input::port) || input.optional) continue;
      return invalid("nothing feeds its input {}, {}", quote(input.name), describe(input));
    }
    std::ranges::sort(inputs, {}, &Graph::Input::port);
    return inputs;
  }

  auto add_step(const OrderedStep& ordered, const MakeStage& make_stage) -> Result<void> {
    const StepSpec& spec = *ordered.spec;
    Graph::Step step{.name = spec.name, .first_output = values_.size(), .leaders = ordered.leaders.size()};
    PORTICO_ASSIGN(step.stage, make_stage(spec));
    const Signature& signature = step.stage->signature();
    PORTICO_ASSIGN(step.inputs, connect_inputs(spec, signature));
    if (spec.when) {
      PORTICO_ASSIGN(const Choice value, connect({&spec.when->value, 1}, {.any_type = true}));
      step.gate = {value.front(), spec.when->negated};
      conditions_.push_back(value.front());
    }

    const bool may_be_skipped = spec.when || std::ranges::any_of(step.inputs, [&](const Graph::Input& input) {
                                  return !signature.inputs[input.port].optional && may_be_absent(input.from);
                                });
    for (const TensorSpec& output : signature.outputs) {
      values_.push_back({output, std::format("output {} of step {}", quote(output.name), quote(spec.name)),
                         may_be_skipped || output.optional});
    }
    for (const std::size_t leader : ordered.leaders) graph_.steps[leader].followers.push_back(graph_.steps.size());
    graph_.steps.push_back(std::move(step));
    return {};
  }

  auto link_output(const PipelineOutput& output) -> Result<void> {
    PORTICO_ASSIGN(Choice from, connect(output.from, {.any_type = true}));
    graph_.outputs.push_back(std::move(from));
    return {};
  }

  void infer_inputs() {
    for (Slot slot = 0; slot < spec_.inputs.size(); ++slot) {
      PipelineInput input = spec_.inputs[slot];
      const DeclaredTensor declared = declaration_of(declared_.inputs, input.name);
      if (!input.type) input.type = declared.type;
      if (!input.shape && spec_.loose_shapes) input.shape = declared.shape;
      TensorSpec spec = infer_input(input, values_[slot].readers, spec_.loose_shapes);
      if (spec.any_type && std::ranges::contains(conditions_, slot)) spec.type = DType::boolean;
      graph_.signature.inputs[slot] = values_[slot].spec = std::move(spec);
    }
  }

  auto check_links(const Graph::Step& step) const -> Result<void> {
    for (const auto& [port, from] : step.inputs) {
      const TensorSpec& input = step.stage->signature().inputs[port];
      for (const Slot slot : from) {
        const Value& value = values_[slot];
        if (can_feed(value.spec, input, spec_.loose_shapes)) continue;
        return invalid("its input {} is {}, but {} is {}", quote(input.name), describe(input), value.title,
                       describe(value.spec));
      }
    }
    if (!step.gate) return {};
    const Value& condition = values_[step.gate->slot];
    const bool is_text = !condition.spec.any_type && condition.spec.type == DType::bytes;
    const auto is_many = [](std::int64_t size) { return size > 1; };
    if (!is_text && std::ranges::none_of(condition.spec.shape.value_or({}), is_many)) return {};
    return invalid("its condition must be one number or BOOL, but {} is {}", condition.title, describe(condition.spec));
  }

  auto describe_output(const std::string& name, const Choice& choice) -> Result<void> {
    if (index_of(graph_.signature.outputs, name)) return invalid("another output has this name");
    const Value& first = values_[choice.front()];
    TensorSpec spec = first.spec;
    for (const Slot slot : choice | std::views::drop(1)) {
      const Value& other = values_[slot];
      if (!spec.any_type && !other.spec.any_type && spec.type != other.spec.type) {
        return invalid("{} is {}, but {} is {}", first.title, describe(first.spec), other.title, describe(other.spec));
      }
      spec = either_of(std::move(spec), other.spec);
    }
    spec.name = name;
    spec.optional = may_be_absent(choice) && skipped_ == SkippedOutput::omitted;
    spec.also_takes = Encoded::nothing;
    if (may_be_absent(choice) && !spec.optional) free_rows(spec);

    const DeclaredTensor declared = declaration_of(declared_.outputs, name);
    if (declared.type && std::exchange(spec.any_type, false)) spec.type = *declared.type;
    if (declared.shape && spec_.loose_shapes) {
      spec.shape = declared.shape;
      spec.bounds.clear();
    }
    graph_.signature.outputs.push_back(std::move(spec));
    return {};
  }

  const PipelineSpec& spec_;
  const DeclaredInterface& declared_;
  SkippedOutput skipped_;
  Graph graph_;
  std::vector<Value> values_;  // By slot.
  std::vector<Slot> conditions_;
};

}  // namespace

auto wire(const PipelineSpec& spec, const DeclaredInterface& declared, SkippedOutput skipped,
          const MakeStage& make_stage) -> Result<Graph> {
  return Wiring{spec, declared, skipped}.wire(make_stage);
}

auto find_input(const Signature& signature, const Port& port) -> Result<std::size_t> {
  const std::vector<TensorSpec>& inputs = signature.inputs;
  if (port == Port{} && std::ranges::count(inputs, false, &TensorSpec::optional) == 1) {
    return std::ranges::find(inputs, false, &TensorSpec::optional) - inputs.begin();
  }
  return find_port(inputs, port, "it", "input");
}

}  // namespace portico
