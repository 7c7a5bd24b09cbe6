#include "engines/openvino/facts.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <ranges>
#include <vector>

#include <openvino/op/constant.hpp>
#include <openvino/op/util/multi_subgraph_base.hpp>

#include "backend/graph_review.h"
#include "engines/openvino/operators.h"
#include "engines/openvino/ports.h"

namespace portico::vino {
namespace {

using Value = GraphReview::Value;

auto is_followed(const ov::Output<const ov::Node>& tensor) -> bool {
  const auto type = tensor.get_element_type();
  return (type == ov::element::i64 || type == ov::element::i32 || type == ov::element::u64) &&
         tensor.get_partial_shape().is_static() && rows::is_short_list(*shape_of(tensor.get_partial_shape()));
}

auto value_of(const ov::op::v0::Constant& constant) -> Value {
  const auto integers =
      is_followed(constant.output(0)) ? constant.cast_vector<std::int64_t>() : std::vector<std::int64_t>{};
  return {rows::constant(*shape_of(constant.get_shape()), integers), false};
}

/// OpenVINO's converters often compute a list of axes where the file had an attribute.
auto evaluate(const Call& call) -> rows::Traced {
  const ov::Node& node = call.node;
  if (node.get_output_size() != 1 || !is_followed(node.output(0))) return std::nullopt;
  ov::OutputVector operands;
  for (const auto [index, operand] : std::views::enumerate(call.operands)) {
    const auto integers = operand.literal();
    if (!integers) return std::nullopt;
    operands.emplace_back(ov::op::v0::Constant::create(node.get_input_element_type(index),
                                                       ov::Shape(operand.shape.begin(), operand.shape.end()),
                                                       std::vector(integers->begin(), integers->end())));
  }
  if (operands.size() != node.get_input_size()) return std::nullopt;
  ov::OutputVector results(1);
  if (!node.clone_with_new_inputs(operands)->constant_fold(results, operands)) return std::nullopt;
  const auto* result = ov::as_type<const ov::op::v0::Constant>(results[0].get_node());
  return result ? value_of(*result).flow : std::nullopt;
}

auto trace(const KnownOperator& known, const Call& call, std::size_t output) -> rows::Traced {
  if (auto evaluated = evaluate(call)) return evaluated;
  const auto inferred = shape_of(call.node.get_output_partial_shape(output));
  if (!inferred) return std::nullopt;

  auto flow = known.rule && (output == 0 || known.several_outputs) ? known.rule(call) : std::nullopt;
  if (!flow) {
    // What is computed from weights alone is a weight.
    const auto has_rows = [](const rows::Flow& operand) { return operand.row_axis() || operand.counts_rows(); };
    return std::ranges::any_of(call.operands, has_rows) ? std::nullopt : rows::Traced{{*inferred}};
  }
  if (flow->shape.size() != inferred->size()) return std::nullopt;
  for (auto [size, known_size] : std::views::zip(flow->shape, *inferred)) {
    if (known_size == any_size) continue;
    if (size == rows::row_count) return std::nullopt;
    size = known_size;
  }
  return flow;
}

auto result_of(GraphReview& review, const ov::Node& node, std::span<const Value> operands, std::size_t output)
    -> Value {
  if (const auto* constant = ov::as_type<const ov::op::v0::Constant>(&node)) return value_of(*constant);
  const std::string_view kind = node.get_type_name();
  const KnownOperator* known = find_operator(node);
  if (!known) return review.unknown(kind, node.get_friendly_name());

  const GraphReview::Operator step{.kind = kind,
                                   .name = node.get_friendly_name(),
                                   .data_operands = known->data_operands,
                                   .reads_values = kind != "ShapeOf",
                                   .takes_shape = kind == "Reshape"};
  // ConvertLike takes only a type from its second operand.
  if (kind == "ConvertLike") operands = operands.first(1);
  return review.apply(step, operands,
                      [&](std::span<const rows::Flow> flows) { return trace(*known, {node, flows}, output); });
}

/// Requests that fit one by one might not fit together.
auto has_bounded_rows(const std::shared_ptr<ov::op::v0::Parameter>& input) -> bool {
  const ov::PartialShape& shape = input->get_partial_shape();
  return shape.size() > 0 && shape[0].is_dynamic() && shape[0] != ov::Dimension::dynamic();
}

auto draws_random(const ov::Model& model) -> bool {
  return std::ranges::any_of(model.get_ops(), [](const std::shared_ptr<ov::Node>& node) {
    if (const auto* with_bodies = ov::as_type<const ov::op::util::MultiSubGraphOp>(node.get())) {
      return std::ranges::any_of(with_bodies->get_functions(), [](const auto& body) { return draws_random(*body); });
    }
    const std::string_view kind = node->get_type_name();
    return kind == "RandomUniform" || kind == "Multinomial";
  });
}

}  // namespace

auto examine(const ov::Model& model, const Signature& signature) -> GraphFacts {
  GraphReview review;
  std::map<ov::Output<ov::Node>, Value> values;
  for (const auto& [parameter, spec] : std::views::zip(model.get_parameters(), signature.inputs)) {
    values[parameter->output(0)] = review.input(spec);
  }
  for (const auto& node : model.get_ordered_ops()) {
    if (ov::is_type_any_of<ov::op::v0::Parameter, ov::op::v0::Result>(node)) continue;
    std::vector<Value> operands;
    for (const auto& operand : node->input_values()) operands.push_back(values[operand]);
    for (const auto& output : node->outputs()) {
      // MaxPool always has an output for indices, which seldom has a reader.
      if (output.get_index() > 0 && output.get_target_inputs().empty()) continue;
      values[output] = result_of(review, *node, operands, output.get_index());
    }
  }
  for (const auto& [result, spec] : std::views::zip(model.get_results(), signature.outputs)) {
    review.output(spec.name, values[result->input_value(0)]);
  }

  GraphFacts facts = review.facts();
  facts.weight_bytes = model.get_graph_size();
  facts.draws_random = draws_random(model);
  if (std::ranges::any_of(model.get_parameters(), has_bounded_rows)) {
    facts.independent_rows = invalid("the inputs' first axis has bounds, which a batch could exceed");
  }
  return facts;
}

}  // namespace portico::vino
