#include "engines/onnxruntime/operators.h"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <ranges>

#include "backend/graph_review.h"
#include "engines/onnxruntime/element_types.h"

// ONNX Runtime has loaded the model, so each node has the operands that its kind requires.

namespace portico::ort {
namespace {

using rows::Flow;
using rows::Traced;

auto integer(const Call& call, std::string_view name, std::int64_t otherwise) -> std::int64_t {
  const auto* attribute = find_attribute(call.node, name);
  return attribute ? attribute->integer() : otherwise;
}

auto integers(const Call& call, std::string_view name, const Shape& otherwise = {}) -> Shape {
  const auto* attribute = find_attribute(call.node, name);
  return attribute ? Shape(attribute->integers().begin(), attribute->integers().end()) : otherwise;
}

auto optional_operand(const Call& call, int index) -> const Flow* {
  return index < call.node.inputs_size() && !call.node.inputs(index).empty() ? &call.operands[index] : nullptr;
}

/// Lists such as axes are attributes in older operator sets, and the second operand in newer ones. Empty if unknown.
auto setting(const Call& call, std::string_view name) -> Shape {
  const Flow* operand = optional_operand(call, 1);
  return operand ? operand->literal().value_or(Shape{}) : integers(call, name);
}

auto elementwise(const Call& call) -> Traced { return rows::broadcast(call.operands); }

auto cast(const Call& call) -> Traced {
  const auto to = integer(call, "to", 0);
  const bool keeps_integers = to == element_type_of(DType::i64) || to == element_type_of(DType::i32);
  return keeps_integers ? rows::cast_integers(call.operands[0]) : elementwise(call);
}

auto quantize(const Call& call) -> Traced {
  const Flow& data = call.operands[0];
  if (element_count(call.operands[1].shape) == 1 && call.operands[1].rank() <= 1) return Flow{data.shape};
  if (integer(call, "block_size", 0) != 0 && data.row_axis()) return std::nullopt;
  return rows::mix(data, Shape{integer(call, "axis", 1)});
}

auto softmax(const Call& call) -> Traced {
  if (call.opset < 13) return rows::mix_from(call.operands[0], integer(call, "axis", 1));
  return rows::mix(call.operands[0], Shape{integer(call, "axis", -1)});
}

auto layer_norm(const Call& call) -> Traced {
  return rows::mix_from(call.operands[0], integer(call, "axis", -1)).and_then([&](auto&&) {
    return elementwise(call);
  });
}

auto within_samples(const Call& call) -> Traced { return rows::mix_from(call.operands[0], 1); }

auto gemm(const Call& call) -> Traced {
  const auto operand = [&](int index, std::string_view transposed) {
    return integer(call, transposed, 0) == 0 ? call.operands[index] : *rows::transpose(call.operands[index], {});
  };
  const auto product = rows::matmul(operand(0, "transA"), operand(1, "transB"));
  const Flow* bias = optional_operand(call, 2);
  return product && bias ? rows::broadcast(std::array{*product, *bias}) : product;
}

/// A convolution or a pooling. The sizes matter to a later Reshape.
auto slide(const Call& call, std::int64_t channels, ShapeView window) -> Traced {
  const Flow& data = call.operands[0];
  const std::size_t axes = window.size();
  const Shape strides = integers(call, "strides", Shape(axes, 1));
  const Shape dilations = integers(call, "dilations", Shape(axes, 1));
  const Shape pads = integers(call, "pads", Shape(2 * axes, 0));
  if (data.shape.size() != axes + 2) return std::nullopt;

  const auto* padding = find_attribute(call.node, "auto_pad");
  const bool plain = (padding == nullptr || padding->text() == "NOTSET") && integer(call, "ceil_mode", 0) == 0 &&
                     strides.size() == axes && dilations.size() == axes && pads.size() == 2 * axes;
  Shape sample(axes + 1, any_size);
  sample[0] = channels;
  for (std::size_t axis = 0; plain && axis < axes; ++axis) {
    const std::int64_t size = data.shape[axis + 2];
    if (size < 0 || window[axis] < 0 || strides[axis] <= 0) continue;
    const std::int64_t room = size + pads[axis] + pads[axes + axis] - dilations[axis] * (window[axis] - 1) - 1;
    if (room >= 0) sample[axis + 1] = room / strides[axis] + 1;
  }
  return rows::map_samples(data, sample);
}

auto convolve(const Call& call) -> Traced {
  const ShapeView weights = call.operands[1].shape;
  return weights.size() < 3 ? std::nullopt : slide(call, weights[0], weights.subspan(2));
}

auto pool(const Call& call) -> Traced {
  const Flow& data = call.operands[0];
  return data.rank() < 3 ? std::nullopt : slide(call, data.shape[1], integers(call, "kernel_shape"));
}

auto pool_globally(const Call& call) -> Traced {
  auto result = within_samples(call);
  if (result) std::ranges::fill(result->shape | std::views::drop(2), 1);
  return result;
}

auto resize_samples(const Call& call) -> Traced {
  auto result = within_samples(call);
  if (result) std::ranges::fill(result->shape | std::views::drop(1), any_size);
  return result;
}

auto reduce(const Call& call) -> Traced {
  return rows::reduce(call.operands[0], setting(call, "axes"), integer(call, "keepdims", 1) != 0);
}

auto find_extreme(const Call& call) -> Traced {
  return rows::reduce(call.operands[0], Shape{integer(call, "axis", 0)}, integer(call, "keepdims", 1) != 0);
}

auto shape(const Call& call) -> Traced {
  const auto end = integer(call, "end", std::numeric_limits<std::int64_t>::max());
  return rows::slice(rows::shape_of(call.operands[0]), 0, integer(call, "start", 0), end, 1);
}

auto slice(const Call& call) -> Traced {
  if (call.operands.size() < 3) return std::nullopt;
  return rows::slice(call.operands.first<3>(), optional_operand(call, 3), optional_operand(call, 4));
}

auto pad(const Call& call) -> Traced {
  if (optional_operand(call, 3)) return std::nullopt;
  const Shape pads = setting(call, "pads");
  return rows::pad(call.operands[0], ShapeView{pads}.first(pads.size() / 2), ShapeView{pads}.subspan(pads.size() / 2));
}

/// The classical models take a vector for a single sample, so they keep rows apart only in a matrix.
auto map_features(const Call& call, const Shape& result) -> Traced {
  return call.operands[0].rank() == 2 ? rows::map_samples(call.operands[0], result) : std::nullopt;
}

auto classify(const Call& call) -> Traced { return map_features(call, call.output == 0 ? Shape{} : Shape{any_size}); }

auto regress(const Call& call) -> Traced {
  return map_features(call, {integer(call, "targets", integer(call, "n_targets", 1))});
}

auto one_hot_encode(const Call& call) -> Traced {
  Flow result{call.operands[0].shape};
  const auto* names = find_attribute(call.node, "cats_strings");
  result.shape.push_back(names ? names->texts_size() : std::ssize(integers(call, "cats_int64s")));
  return result;
}

/// A gather along the last axis with flattened indices, from data that has at least two axes.
auto extract_features(const Call& call) -> Traced {
  const auto data = call.operands[0].rank() == 1 ? rows::unsqueeze(call.operands[0], Shape{0}) : call.operands[0];
  const auto indices = rows::reshape(call.operands[1], rows::constant({1}, Shape{-1}), false);
  return data && indices ? rows::gather(*data, *indices, -1) : std::nullopt;
}

constexpr std::size_t all = GraphReview::all_operands;

// clang-format off
constexpr auto standard_operators = std::to_array<KnownOperator>({
    {"Abs Acos Acosh Add And Asin Asinh Atan Atanh Ceil Celu Clip Cos Cosh Div Elu Equal Erf Exp Floor Gelu Greater "
     "GreaterOrEqual HardSigmoid HardSwish IsInf IsNaN LeakyRelu Less LessOrEqual Log Max Mean Min Mish Mod Mul Neg "
     "Not Or Pow PRelu Reciprocal Relu Round Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Sub Sum Tan Tanh "
     "ThresholdedRelu Where Xor", elementwise, all},
    {"Identity", [](const Call& call) -> Traced { return call.operands[0]; }},
    {"Cast", cast},
    {"Dropout", [](const Call& call) { return optional_operand(call, 2) ? std::nullopt : elementwise(call); }, 1, true},
    {"QuantizeLinear DequantizeLinear", quantize},

    {"MatMul", [](const Call& call) { return rows::matmul(call.operands[0], call.operands[1]); }, all},
    {"Gemm", gemm, all},
    {"Conv", convolve},
    {"AveragePool MaxPool", pool},
    {"GlobalAveragePool GlobalMaxPool", pool_globally},
    {"ConvTranspose DepthToSpace SpaceToDepth", resize_samples},

    {"Softmax LogSoftmax Hardmax", softmax},
    {"LayerNormalization", layer_norm},
    {"InstanceNormalization LRN", within_samples},
    {"BatchNormalization",
     [](const Call& call) { return integer(call, "training_mode", 0) == 0 ? within_samples(call) : std::nullopt; }},
    {"LpNormalization", [](const Call& call) { return rows::mix(call.operands[0], Shape{integer(call, "axis", -1)}); }},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
     "ReduceSumSquare", reduce},
    {"ArgMax ArgMin", find_extreme},
    {"TopK", [](const Call& call) { return rows::resize(call.operands[0], integer(call, "axis", -1), any_size); }, 1, true},

    {"Shape", shape},
    {"Reshape",
     [](const Call& call) { return rows::reshape(call.operands[0], call.operands[1], integer(call, "allowzero", 0) == 0); }},
    {"Flatten", [](const Call& call) { return rows::flatten(call.operands[0], integer(call, "axis", 1)); }},
    {"Squeeze", [](const Call& call) { return rows::squeeze(call.operands[0], setting(call, "axes")); }},
    {"Unsqueeze", [](const Call& call) { return rows::unsqueeze(call.operands[0], setting(call, "axes")); }},
    {"Transpose", [](const Call& call) { return rows::transpose(call.operands[0], integers(call, "perm")); }},
    {"Concat", [](const Call& call) { return rows::concat(call.operands, integer(call, "axis", 0)); }, all},
    {"Split", [](const Call& call) { return rows::resize(call.operands[0], integer(call, "axis", 0), any_size); }, 1, true},
    {"Gather", [](const Call& call) { return rows::gather(call.operands[0], call.operands[1], integer(call, "axis", 0)); }, all},
    {"Slice", slice},
    {"Pad", pad},

    {"ConstantOfShape Range", nullptr, 0},
    {"CumSum Expand OneHot Resize Tile Upsample", nullptr, 1},
    {"CastLike ConvInteger DynamicQuantizeLinear Einsum GatherElements GatherND GroupNormalization MatMulInteger "
     "QLinearConv QLinearMatMul ScatterElements ScatterND Size Trilu", nullptr, all},
});

constexpr auto classical_operators = std::to_array<KnownOperator>({
    {"Binarizer CategoryMapper LabelEncoder", elementwise},
    {"Imputer Normalizer Scaler", [](const Call& call) { return call.operands[0].rank() == 2 ? within_samples(call) : std::nullopt; }},
    {"LinearClassifier SVMClassifier TreeEnsembleClassifier", classify, 1, true},
    {"LinearRegressor SVMRegressor TreeEnsemble TreeEnsembleRegressor", regress},
    {"OneHotEncoder", one_hot_encode},
    {"ArrayFeatureExtractor", extract_features, all},
});
// clang-format on

auto find_in(std::span<const KnownOperator> table, std::string_view kind) -> const KnownOperator* {
  const auto row = std::ranges::find_if(table, [kind](const KnownOperator& known) { return lists(known.kinds, kind); });
  return row == table.end() ? nullptr : &*row;
}

}  // namespace

auto find_operator(const onnx::Node& node) -> const KnownOperator* {
  if (node.domain().empty() || node.domain() == "ai.onnx") return find_in(standard_operators, node.kind());
  return node.domain() == "ai.onnx.ml" ? find_in(classical_operators, node.kind()) : nullptr;
}

auto find_attribute(const onnx::Node& node, std::string_view name) -> const onnx::Attribute* {
  const auto attribute = std::ranges::find(node.attributes(), name, &onnx::Attribute::name);
  return attribute == node.attributes().end() ? nullptr : &*attribute;
}

}  // namespace portico::ort
