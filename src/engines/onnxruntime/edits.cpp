#include "engines/onnxruntime/edits.h"

#include <algorithm>
#include <array>
#include <format>
#include <span>
#include <string_view>

#include "base/text.h"

namespace portico::ort {
namespace {

struct Step {
  std::string_view setting;
  bool (*is_asked_for)(const PortEdits&);
};

template <class T>
auto converts(const std::optional<Conversion<T>>& conversion) -> bool {
  return conversion && conversion->client != conversion->model;
}

constexpr std::array<Step, 5> added_steps{{
    {"layout", [](const PortEdits& port) { return converts(port.layout); }},
    {"color_format", [](const PortEdits& port) { return converts(port.color); }},
    {"precision", [](const PortEdits& port) { return port.type.has_value(); }},
    {"mean", [](const PortEdits& port) { return !port.mean.empty(); }},
    {"scale", [](const PortEdits& port) { return !port.scale.empty(); }},
}};

auto refuse(std::string_view setting, std::string_view change) -> Failure {
  return fail(Errc::unsupported, "ONNX Runtime cannot {}, as '{}' asks; remove that, or set 'engine: openvino'", change,
              setting);
}

auto ranges_of(const TensorSpec& input) -> std::vector<SizeRange> {
  std::vector<SizeRange> ranges(input.shape->size());
  for (std::size_t axis = 0; axis < ranges.size(); ++axis) ranges[axis] = input.range_of(axis);
  return ranges;
}

auto narrow(TensorSpec& input, std::span<const SizeRange> wanted, std::string_view setting) -> Result<void> {
  TensorSpec narrowed = input;
  narrowed.set_ranges(wanted);
  const auto covers = [](SizeRange outer, SizeRange inner) {
    return outer.contains(inner.least) && outer.contains(inner.most);
  };
  if (input.shape && !std::ranges::equal(ranges_of(input), wanted, covers)) {
    return refuse(setting, std::format("change input {} from {} to {}", quote(input.name), describe_shape(input),
                                       describe_shape(narrowed)));
  }
  input = std::move(narrowed);
  return {};
}

auto leave_free(const TensorSpec& input, std::vector<std::string>& notes) -> Result<void> {
  if (!input.shape) return {};
  const auto free = std::ranges::count(*input.shape, any_size);
  if (free == std::ssize(*input.shape)) return {};
  if (free == 0) {
    return refuse("shape: auto",
                  std::format("free the sizes of input {}, which is {}", quote(input.name), describe_shape(input)));
  }
  notes.push_back(std::format("input {} stays {}: 'shape: auto' frees fixed sizes only with 'engine: openvino'",
                              quote(input.name), describe_shape(input)));
  return {};
}

auto find_port(const std::string& name, Signature& signature) -> Result<TensorSpec*> {
  if (name.empty() && signature.inputs.size() == 1) return &signature.inputs.front();
  if (const auto index = index_of(signature.inputs, name)) return &signature.inputs[*index];
  if (const auto index = index_of(signature.outputs, name)) return &signature.outputs[*index];
  return invalid("the settings {}, but the model's inputs are {}",
                 name.empty() ? "do not say which input they mean" : "name the input " + quote(name),
                 quote_all(signature.inputs, &TensorSpec::name));
}

auto edit_port(const std::string& name, const PortEdits& edits, Signature& signature, std::vector<std::string>& notes)
    -> Result<void> {
  PORTICO_ASSIGN(TensorSpec* const port, find_port(name, signature));
  for (const Step& step : added_steps) {
    if (step.is_asked_for(edits)) return refuse(step.setting, "convert " + quote(port->name));
  }
  if (edits.layout) port->layout = edits.layout->client;
  if (!edits.shape && !edits.auto_shape) return {};
  if (!index_of(signature.inputs, port->name)) {
    return invalid("the settings give a shape to {}, which is an output; only inputs take one", quote(name));
  }
  return edits.shape ? narrow(*port, *edits.shape, "shape") : leave_free(*port, notes);
}

auto set_batch_size(TensorSpec& input, SizeRange size) -> Result<void> {
  if (!input.shape) {
    if (size == SizeRange{}) return {};
    return invalid("'batch_size' needs the rank of input {}, which the model leaves free; give it a 'shape'",
                   quote(input.name));
  }
  if (input.shape->empty()) return {};
  auto ranges = ranges_of(input);
  ranges.front() = size;
  return narrow(input, ranges, "batch_size");
}

}  // namespace

auto apply_edits(const GraphEdits& edits, Signature& signature, std::vector<std::string>& notes) -> Result<void> {
  for (const auto* names : {&edits.input_names, &edits.output_names}) {
    for (const auto& [from, to] : *names) {
      if (from != to) return refuse("mapping_config.json", std::format("rename {} to {}", quote(from), quote(to)));
    }
  }
  for (const auto& [name, port] : edits.ports) PORTICO_TRY(edit_port(name, port, signature, notes));
  if (!edits.batch_size && !edits.auto_batch_size) return {};
  for (TensorSpec& input : signature.inputs) {
    // Optional inputs are nearly always weights with a default, and have no rows.
    if (!input.optional) PORTICO_TRY(set_batch_size(input, edits.batch_size.value_or(SizeRange{})));
  }
  return {};
}

}  // namespace portico::ort
