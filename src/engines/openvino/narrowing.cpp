#include "engines/openvino/narrowing.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <utility>

#include <openvino/op/constant.hpp>

#include "backend/graph_review.h"
#include "base/log.h"
#include "base/text.h"

namespace portico::vino {
namespace {

constexpr std::string_view remedy = "an ONNX model with --engine onnxruntime keeps the full width";

constexpr std::string_view may_overflow = "Add CumSum MatMul Multiply Power ReduceProd ReduceSum Subtract";

// Elsewhere, as in Slice, a huge constant means "no limit", and still does once OpenVINO has clamped it.
constexpr std::string_view needs_exact_constants =
    "Add BitwiseAnd BitwiseOr BitwiseXor Divide Equal FloorMod Gather Mod Multiply NotEqual Select Subtract";

auto is_narrowed_integer(ov::element::Type type) -> bool {
  return type == ov::element::i64 || type == ov::element::u64 || type == ov::element::u32;
}

auto fits(std::integral auto value) -> bool { return std::in_range<std::int32_t>(value); }
auto fits(double value) -> bool {
  return !std::isfinite(value) || std::abs(value) <= std::numeric_limits<float>::max();
}

template <class T>
auto check_range(std::string_view input, std::span<const T> values, std::string_view narrower) -> Result<void> {
  const auto misfit = std::ranges::find_if_not(values, [](T value) { return fits(value); });
  if (misfit == values.end()) return {};
  return invalid("input {} holds {} at element {}, beyond the {} that OpenVINO computes in; {}", quote(input), *misfit,
                 misfit - values.begin(), narrower, remedy);
}

auto is_too_wide(const ov::Node& node) -> bool {
  const auto* constant = ov::as_type<const ov::op::v0::Constant>(&node);
  if (!constant || !is_narrowed_integer(constant->get_element_type())) return false;
  return std::ranges::any_of(constant->cast_vector<double>(), [](double value) {
    return value < std::numeric_limits<std::int32_t>::min() || value > std::numeric_limits<std::int32_t>::max();
  });
}

}  // namespace

auto check_narrowing(std::string_view input, const Tensor& tensor) -> Result<void> {
  // clang-format off
  switch (tensor.type) {
    case DType::i64: return check_range(input, tensor.values<std::int64_t>(), "INT32");
    case DType::u64: return check_range(input, tensor.values<std::uint64_t>(), "INT32");
    case DType::u32: return check_range(input, tensor.values<std::uint32_t>(), "INT32");
    case DType::f64: return check_range(input, tensor.values<double>(), "FP32");
    default:         return {};
  }
  // clang-format on
}

auto check_narrowing(const ov::Model& model, const std::filesystem::path& path) -> Result<void> {
  bool rounds = false;
  bool overflows = false;
  std::unordered_set<const ov::Node*> varying;  // Arithmetic on shapes is far from the limits.
  for (const auto& node : model.get_ordered_ops()) {
    const std::string_view kind = node->get_type_name();
    const auto operands = node->input_values();
    const auto varies = [&](const auto& operand) { return varying.contains(operand.get_node()); };
    if (kind != "Parameter" && (kind == "ShapeOf" || std::ranges::none_of(operands, varies))) continue;
    varying.insert(node.get());

    if (lists(needs_exact_constants, kind) &&
        std::ranges::any_of(operands, [](const auto& operand) { return is_too_wide(*operand.get_node()); })) {
      return fail(Errc::unsupported, "operator {} has a constant beyond the INT32 that OpenVINO computes in; {}",
                  quote(node->get_friendly_name()), remedy);
    }
    for (const auto& output : node->outputs()) {
      const auto type = output.get_element_type();
      const bool from_real = kind == "Convert" && operands[0].get_element_type().is_real();
      rounds |= type == ov::element::f64;
      overflows |= is_narrowed_integer(type) && (from_real || lists(may_overflow, kind));
    }
  }
  if (rounds) log::warning("{}: OpenVINO computes FP64 as FP32; {}", quote(path.native()), remedy);
  if (overflows) {
    log::warning("{}: OpenVINO computes integers as INT32, so larger results will be wrong; {}", quote(path.native()),
                 remedy);
  }
  return {};
}

}  // namespace portico::vino
