#include "engines/onnxruntime/division_guard.h"

#include <algorithm>
#include <cstdint>
#include <format>
#include <initializer_list>
#include <limits>
#include <string>
#include <unordered_map>

#include "backend/graph_review.h"
#include "engines/onnxruntime/element_types.h"
#include "engines/onnxruntime/operators.h"

namespace portico::ort {
namespace {

struct Known {
  std::optional<DType> type;
  bool varies = false;
};

using KnownValues = std::unordered_map<std::string_view, Known>;

auto type_coded(std::int64_t code) -> std::optional<DType> {
  const auto* row = std::ranges::find(element_types, code, &ElementType::theirs);
  return row == element_types.end() ? std::nullopt : std::optional{row->ours};
}

auto is_standard(const onnx::Node& node) -> bool { return node.domain().empty() || node.domain() == "ai.onnx"; }

/// Of the first output, for the operators that commonly make integers.
auto result_type(const onnx::Node& node, KnownValues& values) -> std::optional<DType> {
  constexpr std::string_view like_first_operand =
      "Abs Add Clip Concat CumSum Div Expand Flatten Gather GatherElements GatherND Identity MatMul Max Min Mod Mul "
      "Neg Pad Pow Range ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum Reshape Sign Slice Split Squeeze Sub Tile "
      "Transpose Unsqueeze";
  if (!is_standard(node)) return std::nullopt;
  if (lists("ArgMax ArgMin NonZero Shape Size", node.kind())) return DType::i64;
  if (lists(like_first_operand, node.kind()) && node.inputs_size() > 0) return values[node.inputs(0)].type;
  if (lists("CastLike Where", node.kind()) && node.inputs_size() > 1) return values[node.inputs(1)].type;
  if (const auto* to = find_attribute(node, "to")) return type_coded(to->integer());
  if (const auto* value = find_attribute(node, "value")) return type_coded(value->tensor().element_type());
  return std::nullopt;
}

/// Appends the nodes of one guard. Each method returns the name of its node's result.
class GuardBuilder {
 public:
  explicit GuardBuilder(onnx::Graph& graph) : graph_{graph} {}

  /// The divisor, by way of a lookup that is out of range wherever the division would trap.
  auto checked_divisor(const std::string& dividend, const std::string& divisor, DType type) -> std::string {
    auto traps = apply("Not", {cast(divisor, DType::boolean)});
    if (type == DType::i32 || type == DType::i64) {
      const auto least =
          type == DType::i32 ? std::numeric_limits<std::int32_t>::min() : std::numeric_limits<std::int64_t>::min();
      const auto is_least = apply("Equal", {dividend, cast(constant(least, false), type)});
      const auto is_minus_one = apply("Equal", {divisor, cast(constant(-1, false), type)});
      traps = apply("Or", {traps, apply("And", {is_least, is_minus_one})});
    }
    const auto zeros = apply("Gather", {constant(0, true), cast(traps, DType::i64)});
    return cast(apply("Add", {cast(divisor, DType::i64), zeros}), type);
  }

 private:
  auto apply(std::string_view kind, std::initializer_list<std::string> operands) -> std::string {
    auto name = std::format("{}_{}", division_guard, graph_.nodes_size());
    onnx::Node& node = *graph_.add_nodes();
    node.set_kind(kind);
    node.set_name(name);
    node.mutable_inputs()->Assign(operands.begin(), operands.end());
    node.add_outputs(name);
    return name;
  }

  /// Of the node added last.
  auto add_attribute(std::string_view name, onnx::Attribute::Form form) -> onnx::Attribute& {
    onnx::Attribute& attribute = *graph_.mutable_nodes()->rbegin()->add_attributes();
    attribute.set_name(name);
    attribute.set_form(form);
    return attribute;
  }

  auto cast(const std::string& operand, DType type) -> std::string {
    auto name = apply("Cast", {operand});
    add_attribute("to", onnx::Attribute::INTEGER).set_integer(element_type_of(type));
    return name;
  }

  auto constant(std::int64_t value, bool as_list) -> std::string {
    auto name = apply("Constant", {});
    onnx::Constant& tensor = *add_attribute("value", onnx::Attribute::TENSOR).mutable_tensor();
    tensor.set_element_type(element_type_of(DType::i64));
    tensor.add_int64_values(value);
    if (as_list) tensor.add_shape(1);
    return name;
  }

  onnx::Graph& graph_;
};

}  // namespace

auto guard_divisions(const onnx::Model& model) -> std::optional<onnx::Model> {
  const onnx::Graph& graph = model.graph();
  KnownValues values;
  for (const auto& tensor : graph.initializers()) values[tensor.name()] = {type_coded(tensor.element_type())};
  for (const auto& input : graph.inputs())
    values[input.name()] = {type_coded(input.type().tensor().element_type()), true};

  std::optional<onnx::Model> guarded;
  for (int index = 0; index < graph.nodes_size(); ++index) {
    const onnx::Node& node = graph.nodes(index);
    const Known result{result_type(node, values),
                       std::ranges::any_of(node.inputs(), [&](const auto& name) { return values[name].varies; })};
    for (const auto& name : node.outputs()) values[name] = result;

    if (!is_standard(node) || !lists("Div Mod", node.kind()) || node.inputs_size() != 2) continue;
    const Known divisor = values[node.inputs(1)];
    const auto type = divisor.type ? divisor.type : result.type;
    if (!divisor.varies || !type || is_floating(*type)) continue;

    if (!guarded) guarded = model;
    onnx::Graph& edited = *guarded->mutable_graph();
    auto checked = GuardBuilder{edited}.checked_divisor(node.inputs(0), node.inputs(1), *type);
    edited.mutable_nodes(index)->set_inputs(1, std::move(checked));
  }
  return guarded;
}

}  // namespace portico::ort
