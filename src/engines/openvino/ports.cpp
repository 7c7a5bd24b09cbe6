#include "engines/openvino/ports.h"

#include <algorithm>
#include <array>
#include <format>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "backend/class_names.h"
#include "base/text.h"

namespace portico::vino {
namespace {

using Port = ov::Output<const ov::Node>;
using ov::element::Type_t;

struct ElementType {
  DType ours;
  Type_t theirs;
};

constexpr std::array<ElementType, dtypes.size()> element_types{{
    {DType::boolean, Type_t::boolean},
    {DType::u8, Type_t::u8},
    {DType::u16, Type_t::u16},
    {DType::u32, Type_t::u32},
    {DType::u64, Type_t::u64},
    {DType::i8, Type_t::i8},
    {DType::i16, Type_t::i16},
    {DType::i32, Type_t::i32},
    {DType::i64, Type_t::i64},
    {DType::f16, Type_t::f16},
    {DType::bf16, Type_t::bf16},
    {DType::f32, Type_t::f32},
    {DType::f64, Type_t::f64},
    {DType::bytes, Type_t::string},
}};
static_assert(std::ranges::equal(element_types, dtypes, {}, &ElementType::ours, &DTypeRow::type));

/// A tensor also goes by the names of those that were merged into it. The port's node tells which was meant.
auto own_name(const Port& port) -> std::string {
  const auto& names = port.get_names();
  const std::string& node = port.get_node()->get_friendly_name();
  for (const std::string& name : {node, node.substr(0, node.rfind('/'))}) {
    if (names.contains(name)) return name;
  }
  return names.empty() ? "" : port.get_any_name();
}

auto take_alias(const Port& port, TfliteSignature::AliasesByTensor& aliases) -> std::string {
  auto alias = aliases.find(own_name(port));
  if (alias == aliases.end()) {
    alias = std::ranges::find_if(aliases, [&](const auto& entry) { return port.get_names().contains(entry.first); });
  }
  return alias == aliases.end() ? own_name(port) : std::move(aliases.extract(alias).mapped());
}

auto list_names(const std::vector<Port>& ports, std::string_view unnamed, auto name_of) -> std::vector<std::string> {
  std::vector<std::string> names;
  for (const Port& port : ports) {
    const std::string name = name_of(port);
    names.push_back(name.empty() ? std::format("{}_{}", unnamed, names.size()) : name);
  }
  return names;
}

/// "NCHW", or nothing if the port has no layout or its axes have longer names.
auto layout_of(const Port& port) -> std::string {
  const ov::Layout layout = ov::layout::get_layout(port);
  std::string letters;
  if (layout.empty()) return letters;
  const std::string text = layout.to_string();  // "[N,C,H,W]".
  for (const auto axis : std::views::split(std::string_view{text}.substr(1, text.size() - 2), ',')) {
    if (axis.size() != 1 && std::string_view{axis} != "...") return "";
    letters.append_range(axis);
  }
  return letters;
}

auto specs_of(const std::vector<Port>& ports, std::string_view side, const std::vector<std::string>& names)
    -> Result<std::vector<TensorSpec>> {
  std::vector<TensorSpec> specs;
  for (const auto& [port, name] : std::views::zip(ports, names)) {
    if (index_of(specs, name)) return invalid("two {}s are named {}; give each a name of its own", side, quote(name));

    const auto* type = std::ranges::find(element_types, Type_t{port.get_element_type()}, &ElementType::theirs);
    if (type == element_types.end()) {
      return fail(Errc::unsupported, "{} {} has type {}, which requests and replies cannot hold", side, quote(name),
                  port.get_element_type().get_type_name());
    }
    specs.push_back(
        {.name = name, .type = type->ours, .shape = shape_of(port.get_partial_shape()), .layout = layout_of(port)});
  }
  return specs;
}

}  // namespace

auto element_type_of(DType type) -> ov::element::Type { return element_types[std::to_underlying(type)].theirs; }

auto shape_of(const ov::PartialShape& shape) -> std::optional<Shape> {
  if (shape.rank().is_dynamic()) return std::nullopt;
  Shape sizes;
  for (const ov::Dimension& size : shape) sizes.push_back(size.is_static() ? size.get_length() : any_size);
  return sizes;
}

void set_shape(TensorSpec& input, const ov::PartialShape& shape) {
  if (shape.rank().is_dynamic()) return;
  std::vector<SizeRange> ranges;
  for (const ov::Dimension& size : shape) {
    ranges.push_back({size.get_min_length(), size.get_max_length() < 0 ? SizeRange::unbounded : size.get_max_length()});
  }
  input.set_ranges(ranges);
}

auto names_of(const ov::Model& model, TfliteSignature aliases) -> PortNames {
  return {list_names(model.inputs(), "input", [&](const Port& port) { return take_alias(port, aliases.inputs); }),
          list_names(model.outputs(), "output", [&](const Port& port) { return take_alias(port, aliases.outputs); })};
}

auto any_names_of(const ov::Model& model) -> PortNames {
  const auto any_name = [](const Port& port) { return port.get_names().empty() ? "" : port.get_any_name(); };
  return {list_names(model.inputs(), "in", any_name), list_names(model.outputs(), "out", any_name)};
}

auto signature_of(const ov::Model& model, const PortNames& names) -> Result<Signature> {
  Signature signature;
  PORTICO_ASSIGN(signature.inputs, specs_of(model.inputs(), "input", names.inputs));
  PORTICO_ASSIGN(signature.outputs, specs_of(model.outputs(), "output", names.outputs));
  for (const auto& [input, parameter] : std::views::zip(signature.inputs, model.get_parameters())) {
    set_shape(input, parameter->get_partial_shape());
  }
  if (signature.outputs.empty()) return invalid("the model has no outputs");
  // The ONNX reader keeps a model's metadata here.
  if (model.has_rt_info("framework", "names")) {
    label_class_scores(signature.outputs, parse_class_names(model.get_rt_info<std::string>("framework", "names")));
  }
  return signature;
}

}  // namespace portico::vino
