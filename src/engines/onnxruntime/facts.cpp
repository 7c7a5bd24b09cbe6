#include "engines/onnxruntime/facts.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "backend/graph_review.h"
#include "engines/onnxruntime/element_types.h"
#include "engines/onnxruntime/operators.h"

namespace portico::ort {
namespace {

using Value = GraphReview::Value;

template <class T>
auto integers_in(const absl::Cord& raw, const google::protobuf::RepeatedField<T>& listed) -> Shape {
  if (raw.empty()) return {listed.begin(), listed.end()};
  std::vector<T> integers(raw.size() / sizeof(T));
  std::ranges::copy_n(std::string{raw}.data(), std::ssize(integers) * sizeof(T),
                      reinterpret_cast<char*>(integers.data()));
  return {integers.begin(), integers.end()};
}

auto value_of(const onnx::Constant& tensor) -> Value {
  const Shape shape(tensor.shape().begin(), tensor.shape().end());
  Shape integers;
  if (rows::is_short_list(shape)) {
    if (tensor.element_type() == element_type_of(DType::i64))
      integers = integers_in(tensor.raw(), tensor.int64_values());
    if (tensor.element_type() == element_type_of(DType::i32))
      integers = integers_in(tensor.raw(), tensor.int32_values());
  }
  return {rows::constant(shape, integers), false};
}

/// A Constant node has one attribute, whose name tells its form.
auto value_of(const onnx::Attribute& constant) -> Value {
  if (constant.name() == "value") return value_of(constant.tensor());
  if (constant.name() == "value_int") return {rows::constant({}, Shape{constant.integer()}), false};
  if (constant.name() == "value_ints") return {rows::constant({constant.integers_size()}, constant.integers()), false};
  if (constant.name() == "value_float") return {rows::Flow{}, false};
  return {.varies = false};
}

auto standard_opset(const onnx::Model& model) -> std::int64_t {
  const auto set = std::ranges::find_if(model.operator_sets(), [](const onnx::OperatorSet& imported) {
    return imported.domain().empty() || imported.domain() == "ai.onnx";
  });
  return set == model.operator_sets().end() ? 0 : set->version();
}

class Walk {
 public:
  explicit Walk(const onnx::Model& model) : model_{model}, opset_{standard_opset(model)} {}

  auto run(const Signature& signature) -> GraphFacts {
    for (const auto& tensor : model_.graph().initializers()) values_[tensor.name()] = value_of(tensor);
    for (const TensorSpec& input : signature.inputs) values_[input.name] = review_.input(input);
    for (const auto& node : model_.graph().nodes()) visit(node);
    for (const TensorSpec& output : signature.outputs) review_.output(output.name, values_[output.name]);
    return review_.facts();
  }

 private:
  void visit(const onnx::Node& node) {
    std::vector<Value> operands;
    for (const auto& name : node.inputs())
      operands.push_back(name.empty() ? Value{rows::Flow{}, false} : values_[name]);
    for (int output = 0; output < node.outputs_size(); ++output) {
      if (!node.outputs(output).empty()) values_[node.outputs(output)] = result_of(node, operands, output);
    }
  }

  auto result_of(const onnx::Node& node, std::span<const Value> operands, int output) -> Value {
    // A model's own function may borrow a standard name, and operators broadcast differently before set 7.
    const bool standard = !std::ranges::contains(model_.functions(), node.kind(), &onnx::Function::name) &&
                          (opset_ >= 7 || node.domain() == "ai.onnx.ml");
    if (standard && node.kind() == "Constant" && node.domain().empty() && node.attributes_size() == 1) {
      return value_of(node.attributes(0));
    }
    const KnownOperator* known = standard ? find_operator(node) : nullptr;
    if (!known) return review_.unknown(node.kind(), node.name());

    const GraphReview::Operator step{.kind = node.kind(),
                                     .name = node.name(),
                                     .data_operands = known->data_operands,
                                     .reads_values = node.kind() != "Shape" && node.kind() != "Size",
                                     .takes_shape = node.kind() == "Reshape"};
    return review_.apply(step, operands, [&](std::span<const rows::Flow> flows) -> rows::Traced {
      if (!known->rule || (output > 0 && !known->several_outputs)) return std::nullopt;
      return known->rule({node, opset_, flows, output});
    });
  }

  const onnx::Model& model_;
  std::int64_t opset_;
  GraphReview review_;
  std::unordered_map<std::string_view, Value> values_;  ///< Of a name that is missing, nothing is known.
};

auto draws_random(const onnx::Node& node) -> bool {
  return node.kind().starts_with("Random") || lists("Bernoulli Multinomial", node.kind()) ||
         std::ranges::any_of(node.attributes(), [](const onnx::Attribute& attribute) {
           return std::ranges::any_of(attribute.graph().nodes(), draws_random);
         });
}

}  // namespace

auto examine(const onnx::Model& model, const Signature& signature) -> GraphFacts {
  GraphFacts facts = Walk{model}.run(signature);
  const auto has_draw = [](const auto& body) { return std::ranges::any_of(body.nodes(), draws_random); };
  facts.draws_random = has_draw(model.graph()) || std::ranges::any_of(model.functions(), has_draw);
  return facts;
}

}  // namespace portico::ort
