#include "engines/openvino/edits.h"

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <optional>
#include <ranges>
#include <span>
#include <utility>

#include <openvino/core/preprocess/pre_post_process.hpp>

#include "base/text.h"
#include "engines/openvino/errors.h"

namespace portico::vino {
namespace {

namespace steps = ov::preprocess;

struct EditsByPosition {
  std::vector<PortEdits> inputs;
  std::vector<PortEdits> outputs;
};

auto converts_values(const PortEdits& port) -> bool {
  return port.color || port.type || !port.mean.empty() || !port.scale.empty();
}

auto sets_sizes(const PortEdits& port) -> bool { return port.shape || port.auto_shape; }

auto fits_an_output(const PortEdits& port) -> bool {
  return port == PortEdits{.layout = port.layout, .type = port.type};
}

void overlay(PortEdits& port, const PortEdits& over) {
  if (sets_sizes(over)) {
    port.shape = over.shape;
    port.auto_shape = over.auto_shape;
  }
  if (over.layout) port.layout = over.layout;
  if (over.color) port.color = over.color;
  if (over.type) port.type = over.type;
  if (!over.mean.empty()) port.mean = over.mean;
  if (!over.scale.empty()) port.scale = over.scale;
}

/// The empty name sorts first, so what is said of an input by name outranks it.
auto by_position(const GraphEdits& edits, const PortNames& names) -> Result<EditsByPosition> {
  EditsByPosition ports{std::vector<PortEdits>(names.inputs.size()), std::vector<PortEdits>(names.outputs.size())};
  for (const auto& [name, port] : edits.ports) {
    const auto input = std::ranges::find(names.inputs, name);
    const auto output = std::ranges::find(names.outputs, name);
    if (name.empty()) {
      if (names.inputs.size() != 1 && port != PortEdits{.auto_shape = true}) {
        return invalid("{}, but the model's inputs are {}",
                       converts_values(port) ? "converting colours, types, means or scales needs a single input"
                                             : "a shape or layout must name its input",
                       quote_all(names.inputs));
      }
      std::ranges::fill(ports.inputs, port);
    } else if (input != names.inputs.end()) {
      overlay(ports.inputs[input - names.inputs.begin()], port);
    } else if (output != names.outputs.end() && fits_an_output(port)) {
      ports.outputs[output - names.outputs.begin()] = port;
    } else {
      return invalid("the settings change {}, but the model's inputs are {}{}", quote(name), quote_all(names.inputs),
                     port.layout ? ", and its outputs " + quote_all(names.outputs) : "");
    }
  }
  return ports;
}

auto color_named(std::string_view name) -> Result<steps::ColorFormat> {
  using enum steps::ColorFormat;
  using Row = std::pair<std::string_view, steps::ColorFormat>;
  static constexpr std::array colors{Row{"RGB", RGB}, Row{"BGR", BGR}, Row{"GRAY", GRAY},
                                     Row{"NV12", NV12_SINGLE_PLANE}, Row{"I420", I420_SINGLE_PLANE}};
  const auto* row = std::ranges::find(colors, name, &Row::first);
  if (row != colors.end()) return row->second;
  return fail(Errc::unsupported, "the colour format {} is not supported; use one of {}", quote(name),
              quote_all(colors, &Row::first));
}

auto plan_input(steps::InputInfo& input, const PortEdits& port, const ov::op::v0::Parameter& parameter)
    -> Result<void> {
  const ov::Layout layout = port.layout ? ov::Layout{port.layout->client} : parameter.get_layout();
  if ((port.color || port.mean.size() > 1 || port.scale.size() > 1) && !ov::layout::has_channels(layout)) {
    return invalid("a colour format, or a mean or scale for each channel, needs a layout with C, such as NCHW");
  }
  const ov::element::Type type = port.type ? element_type_of(port.type->model) : parameter.get_element_type();
  if ((!port.mean.empty() || !port.scale.empty()) && !type.is_real()) {
    return invalid("a mean or scale needs floating-point values, but these are {}", type.get_type_name());
  }

  if (port.layout) {
    input.tensor().set_layout(layout);
    input.model().set_layout(ov::Layout{port.layout->model});
  }
  if (port.color) {
    PORTICO_ASSIGN(const auto from, color_named(port.color->client));
    PORTICO_ASSIGN(const auto to, color_named(port.color->model));
    input.tensor().set_color_format(from);
    input.preprocess().convert_color(to);
  }
  if (port.type) {
    input.tensor().set_element_type(element_type_of(port.type->client));
    input.preprocess().convert_element_type(type);
  }
  if (port.mean.size() == 1) input.preprocess().mean(port.mean.front());
  if (port.mean.size() > 1) input.preprocess().mean(port.mean);
  if (port.scale.size() == 1) input.preprocess().scale(port.scale.front());
  if (port.scale.size() > 1) input.preprocess().scale(port.scale);
  return {};
}

auto check_layout(const std::optional<Conversion<std::string>>& layout, const ov::PartialShape& shape) -> Result<void> {
  if (!layout || shape.rank().is_dynamic()) return {};
  for (const std::string& axes : {layout->client, layout->model}) {
    if (axes.contains("...") ? axes.size() - 3 <= shape.size() : axes.size() == shape.size()) continue;
    return invalid("the layout {} does not fit the shape {}", quote(axes), describe(*shape_of(shape)));
  }
  return {};
}

auto convert_input(const std::shared_ptr<ov::Model>& model, std::size_t index, const PortEdits& port)
    -> Result<void> try {
  if (!port.layout && !converts_values(port)) return {};
  PORTICO_TRY(check_layout(port.layout, model->input(index).get_partial_shape()));
  steps::PrePostProcessor processor{model};
  PORTICO_TRY(plan_input(processor.input(index), port, *model->get_parameters()[index]));
  processor.build();
  return {};
} catch (const ov::Exception& error) {
  return invalid("{}", reason_of(error));
}

auto convert_output(const std::shared_ptr<ov::Model>& model, std::size_t index, const PortEdits& port)
    -> Result<void> try {
  if (!port.layout && !port.type) return {};
  PORTICO_TRY(check_layout(port.layout, model->output(index).get_partial_shape()));
  steps::PrePostProcessor processor{model};
  if (port.layout) {
    processor.output(index).tensor().set_layout(ov::Layout{port.layout->client});
    processor.output(index).model().set_layout(ov::Layout{port.layout->model});
  }
  if (port.type) processor.output(index).tensor().set_element_type(element_type_of(port.type->client));
  processor.build();
  return {};
} catch (const ov::Exception& error) {
  return invalid("{}", reason_of(error));
}

auto about(std::string_view side, std::string_view name) {
  return [=](const Error& error) { return error.within(std::format("cannot convert {} {}", side, quote(name))); };
}

auto dimension_of(SizeRange range) -> ov::Dimension {
  return {range.least, range.most == SizeRange::unbounded ? -1 : range.most};
}

/// The first, unless a layout says otherwise.
auto batch_axis(const ov::op::v0::Parameter& input) -> std::optional<std::ptrdiff_t> {
  const ov::Rank rank = input.get_partial_shape().rank();
  const ov::Layout layout = input.get_layout();
  if (rank.is_dynamic() || rank == 0) return std::nullopt;
  if (layout.empty()) return 0;
  if (!ov::layout::has_batch(layout)) return std::nullopt;
  return (ov::layout::batch_idx(layout) + rank.get_length()) % rank.get_length();
}

auto resize(ov::Model& model, const PortNames& names, const PartialShapes& shapes) -> Result<void> try {
  if (shapes != input_shapes(model)) reshape(model, shapes);
  return {};
} catch (const ov::Exception& error) {
  std::string asked;
  for (const auto& [name, shape] : std::views::zip(names.inputs, shapes)) {
    asked += std::format("{}{} as {}", asked.empty() ? "" : ", ", quote(name), shape.to_string());
  }
  return invalid("the model cannot take the sizes in its settings ({}): {}", asked, reason_of(error));
}

auto set_sizes(ov::Model& model, const PortNames& names, const GraphEdits& edits, std::span<const PortEdits> ports)
    -> Result<Edited> {
  const auto& inputs = model.get_parameters();
  Edited edited{.has_automatic_sizes = edits.auto_batch_size || std::ranges::any_of(ports, &PortEdits::auto_shape)};
  if ((edits.batch_size || edits.auto_batch_size) &&
      std::ranges::none_of(inputs, [](const auto& input) { return batch_axis(*input).has_value(); })) {
    return invalid("the settings give a batch size, but no input has an axis for it; give a layout with N, or a shape");
  }

  PartialShapes shapes;
  for (const auto& [input, port] : std::views::zip(inputs, ports)) {
    const ov::PartialShape& own = input->get_partial_shape();
    const auto rows = batch_axis(*input);
    ov::PartialShape& shape = shapes.emplace_back(own);
    if (rows && edits.batch_size) shape[*rows] = dimension_of(*edits.batch_size);
    if (port.shape) shape = std::vector{std::from_range, *port.shape | std::views::transform(dimension_of)};

    ov::PartialShape& automatic = edited.automatic.emplace_back(shape);
    if (rows && edits.auto_batch_size && !port.shape) automatic[*rows] = ov::Dimension::dynamic();
    if (port.auto_shape) automatic = ov::PartialShape::dynamic(shape.rank());
    for (std::ptrdiff_t axis = 0; own.rank().is_static() && axis < std::min(std::ssize(own), std::ssize(shape));
         ++axis) {
      if (own[axis].is_dynamic() || shape[axis].is_static()) continue;
      (axis == rows ? edited.has_freed_batch_axis : edited.has_freed_inner_axis) = true;
    }
  }
  PORTICO_TRY(resize(model, names, shapes));
  return edited;
}

}  // namespace

auto input_shapes(const ov::Model& model) -> PartialShapes {
  PartialShapes shapes;
  for (const auto& input : model.get_parameters()) shapes.push_back(input->get_partial_shape());
  return shapes;
}

void reshape(ov::Model& model, const PartialShapes& shapes) {
  std::map<std::size_t, ov::PartialShape> by_index;
  for (const ov::PartialShape& shape : shapes) by_index.emplace(by_index.size(), shape);
  model.reshape(by_index);
}

auto rename(PortNames& names, const GraphEdits& edits) -> std::vector<std::string> {
  std::vector<std::string> notes;
  const auto rename_side = [&](std::string_view side, std::vector<std::string>& own, const auto& renamed) {
    for (const auto& [from, to] : renamed) {
      if (std::ranges::contains(own, from)) continue;
      notes.push_back(std::format("no {0} is renamed to {1}, since there is no {0} {2}; the {0}s are {3}", side,
                                  quote(to), quote(from), quote_all(own)));
    }
    for (std::string& name : own) {
      if (const auto found = renamed.find(name); found != renamed.end()) name = found->second;
    }
  };
  rename_side("input", names.inputs, edits.input_names);
  rename_side("output", names.outputs, edits.output_names);
  return notes;
}

auto edit(const std::shared_ptr<ov::Model>& model, const PortNames& names, const GraphEdits& edits) -> Result<Edited> {
  PORTICO_ASSIGN(const EditsByPosition ports, by_position(edits, names));
  for (std::size_t index = 0; index < ports.inputs.size(); ++index) {
    PORTICO_TRY(convert_input(model, index, ports.inputs[index]).transform_error(about("input", names.inputs[index])));
  }
  for (std::size_t index = 0; index < ports.outputs.size(); ++index) {
    PORTICO_TRY(
        convert_output(model, index, ports.outputs[index]).transform_error(about("output", names.outputs[index])));
  }
  return set_sizes(*model, names, edits, ports.inputs);
}

}  // namespace portico::vino
