#include "engines/openvino/operators.h"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <ranges>

#include <openvino/op/concat.hpp>
#include <openvino/op/log_softmax.hpp>
#include <openvino/op/matmul.hpp>
#include <openvino/op/reshape.hpp>
#include <openvino/op/softmax.hpp>
#include <openvino/op/strided_slice.hpp>
#include <openvino/op/util/gather_base.hpp>
#include <openvino/op/util/reduction_base.hpp>
#include <openvino/op/util/topk_base.hpp>

#include "backend/graph_review.h"

namespace portico::vino {
namespace {

namespace op = ov::op;
using rows::Flow;
using rows::Traced;

/// A rule applies only to the kinds in its row of the table, so the type is right.
template <class Op>
auto node_as(const Call& call) -> const Op& {
  const auto* node = ov::as_type<const Op>(&call.node);
  PORTICO_CHECK(node != nullptr);
  return *node;
}

/// The integers of an operand. Empty if it is absent or unknown.
auto setting(const Call& call, std::size_t index = 1) -> Shape {
  return index < call.operands.size() ? call.operands[index].literal().value_or(Shape{}) : Shape{};
}

auto elementwise(const Call& call) -> Traced {
  if (call.node.get_autob().m_type == op::AutoBroadcastType::PDPD) return std::nullopt;
  return rows::broadcast(call.operands);
}

auto convert(const Call& call) -> Traced {
  const auto to = call.node.get_output_element_type(0);
  return to == ov::element::i64 || to == ov::element::i32 ? rows::cast_integers(call.operands[0])
                                                          : Flow{call.operands[0].shape};
}

/// A list of slopes goes along axis 1 if it fits there, and along the last otherwise.
auto prelu(const Call& call) -> Traced {
  return call.operands[0].row_axis() == 1UZ ? std::nullopt : rows::broadcast(call.operands);
}

auto matmul(const Call& call) -> Traced {
  const auto operand = [&](int index, bool transposed) {
    Flow flow{call.operands[index].shape};
    if (transposed && flow.rank() > 1) std::swap(flow.shape[flow.rank() - 2], flow.shape.back());
    return flow;
  };
  const auto& node = node_as<op::v0::MatMul>(call);
  const Flow left = operand(0, node.get_transpose_a());
  const Flow right = operand(1, node.get_transpose_b());

  // The CPU plugin does not check a free width against the weights, and reads on into the next row.
  if (left.shape.back() != right.shape[std::max(right.rank() - 2, 0L)]) return std::nullopt;
  return rows::matmul(left, right);
}

auto within_samples(const Call& call) -> Traced {
  const Flow& data = call.operands[0];
  return data.rank() < 2 ? std::nullopt : rows::map_samples(data, Shape(data.rank() - 1, any_size));
}

auto softmax(const Call& call) -> Traced {
  const auto* old = ov::as_type<const op::v1::Softmax>(&call.node);
  const auto axis = old ? static_cast<std::int64_t>(old->get_axis()) : node_as<op::v8::Softmax>(call).get_axis();
  return rows::mix(call.operands[0], Shape{axis});
}

auto mix_along_setting(const Call& call) -> Traced {
  const Shape axes = setting(call);
  return axes.empty() ? std::nullopt : rows::mix(call.operands[0], axes);
}

auto split(const Call& call) -> Traced {
  const Shape axis = setting(call);
  return axis.size() == 1 ? rows::resize(call.operands[0], axis[0], any_size) : std::nullopt;
}

auto transpose(const Call& call) -> Traced {
  return call.operands[1].literal().and_then(
      [&](const Shape& order) { return rows::transpose(call.operands[0], order); });
}

auto gather(const Call& call) -> Traced {
  const Shape axis = setting(call, 2);
  if (axis.size() != 1 || node_as<op::util::GatherBase>(call).get_batch_dims() != 0) return std::nullopt;
  return rows::gather(call.operands[0], call.operands[1], axis[0]);
}

auto slice(const Call& call) -> Traced {
  return rows::slice(call.operands.first<3>(), call.operands.size() > 4 ? &call.operands[4] : nullptr,
                     &call.operands[3]);
}

auto strided_slice(const Call& call) -> Traced {
  const auto& node = node_as<op::v1::StridedSlice>(call);
  const Shape starts = setting(call, 1);
  const Shape ends = setting(call, 2);
  const Shape steps = setting(call, 3);
  if (starts.empty() || ends.size() != starts.size() || steps != Shape(starts.size(), 1) ||
      std::ranges::contains(node.get_new_axis_mask(), 1) || std::ranges::contains(node.get_ellipsis_mask(), 1)) {
    return std::nullopt;
  }

  // From the last axis, since dropping one renumbers those after it.
  Traced result = call.operands[0];
  for (auto axis = std::ssize(starts) - 1; result && axis >= 0; --axis) {
    const auto set_in = [axis](const auto& mask) { return axis < std::ssize(mask) && mask[axis] == 1; };
    const std::int64_t start = set_in(node.get_begin_mask()) ? 0 : starts[axis];
    const std::int64_t end = set_in(node.get_end_mask()) ? std::numeric_limits<std::int64_t>::max() : ends[axis];
    result = set_in(node.get_shrink_axis_mask()) ? rows::gather(*result, rows::constant({}, Shape{start}), axis)
                                                 : rows::slice(*result, axis, start, end, 1);
  }
  return result;
}

constexpr std::size_t all = GraphReview::all_operands;

// clang-format off
constexpr auto operators = std::to_array<KnownOperator>({
    {"Abs Acos Acosh Add Asin Asinh Atan Atanh Ceiling Clamp Cos Cosh Divide Elu Equal Erf Exp FakeQuantize Floor "
     "FloorMod Gelu Greater GreaterEqual HardSigmoid HSigmoid HSwish IsFinite IsInf IsNaN Less LessEqual Log "
     "LogicalAnd LogicalNot LogicalOr LogicalXor Maximum Minimum Mish Mod Multiply Negative NotEqual Power Relu Round "
     "Select Selu Sigmoid Sign Sin Sinh SoftPlus SoftSign Sqrt SquaredDifference Subtract Swish Tan Tanh",
     elementwise, all},
    {"Identity", [](const Call& call) -> Traced { return call.operands[0]; }},
    {"Convert ConvertLike", convert},
    {"PRelu", prelu},

    {"MatMul", matmul, all},
    {"AdaptiveAvgPool AvgPool BatchNormInference Convolution ConvolutionBackpropData DepthToSpace GroupConvolution "
     "GroupNormalization MaxPool SpaceToDepth", within_samples},

    {"Softmax", softmax},
    {"LogSoftmax", [](const Call& call) { return rows::mix(call.operands[0], Shape{node_as<op::v5::LogSoftmax>(call).get_axis()}); }},
    {"CumSum LRN MVN NormalizeL2", mix_along_setting},
    {"ReduceL1 ReduceL2 ReduceLogicalAnd ReduceLogicalOr ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum",
     [](const Call& call) { return rows::reduce(call.operands[0], setting(call), node_as<op::util::ReductionBase>(call).get_keep_dims()); }},
    {"TopK",
     [](const Call& call) { return rows::resize(call.operands[0], node_as<op::util::TopKBase>(call).get_provided_axis(), any_size); }, 1, true},

    {"ShapeOf", [](const Call& call) -> Traced { return rows::shape_of(call.operands[0]); }},
    {"Reshape",
     [](const Call& call) { return rows::reshape(call.operands[0], call.operands[1], node_as<op::v1::Reshape>(call).get_special_zero()); }},
    {"Squeeze", [](const Call& call) { return rows::squeeze(call.operands[0], setting(call)); }},
    {"Unsqueeze", [](const Call& call) { return rows::unsqueeze(call.operands[0], setting(call)); }},
    {"Transpose", transpose},
    {"Concat", [](const Call& call) { return rows::concat(call.operands, node_as<op::v0::Concat>(call).get_axis()); }, all},
    {"Split VariadicSplit", split, 1, true},
    {"Gather", gather, 2},
    {"Slice", slice},
    {"StridedSlice", strided_slice},
    {"Pad", [](const Call& call) { return rows::pad(call.operands[0], setting(call, 1), setting(call, 2)); }},

    {"Range", nullptr, 0},
    {"Broadcast Interpolate OneHot Tile", nullptr, 1},
    {"Einsum GatherElements GatherND ScatterElementsUpdate ScatterNDUpdate ScatterUpdate", nullptr, all},
});
// clang-format on

}  // namespace

auto find_operator(const ov::Node& node) -> const KnownOperator* {
  // An extension may borrow a standard name.
  const char* set = node.get_type_info().version_id;
  if (set == nullptr || !std::string_view{set}.starts_with("opset")) return nullptr;
  const auto* row =
      std::ranges::find_if(operators, [&](const auto& known) { return lists(known.kinds, node.get_type_name()); });
  return row == operators.end() ? nullptr : row;
}

}  // namespace portico::vino
