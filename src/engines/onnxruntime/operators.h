#pragma once

// The ONNX operators that the graph review knows.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "backend/row_flow.h"
#include "schemas/onnx.pb.h"

namespace portico::ort {

/// A question to a rule: what becomes of the rows at one output of a node?
struct Call {
  const onnx::Node& node;
  std::int64_t opset;
  std::span<const rows::Flow> operands;  ///< At least one. Any that the node leaves out is a scalar of unknown value.
  int output;
};

struct KnownOperator {
  std::string_view kinds;                       ///< Separated by spaces.
  rows::Traced (*rule)(const Call&) = nullptr;  ///< Null if only its cost is known.
  std::size_t data_operands = 1;
  bool several_outputs = false;  ///< The rule also holds for outputs after the first.
};

auto find_operator(const onnx::Node& node) -> const KnownOperator*;

auto find_attribute(const onnx::Node& node, std::string_view name) -> const onnx::Attribute*;

}  // namespace portico::ort
