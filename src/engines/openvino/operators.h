#pragma once

// The OpenVINO operators that the graph review knows.

#include <cstddef>
#include <span>
#include <string_view>

#include <openvino/core/node.hpp>

#include "backend/row_flow.h"

namespace portico::vino {

/// A question to a rule: what becomes of the rows at a node's outputs? The rule may leave sizes to OpenVINO.
struct Call {
  const ov::Node& node;
  std::span<const rows::Flow> operands;  ///< At least one.
};

struct KnownOperator {
  std::string_view kinds;                       ///< Separated by spaces.
  rows::Traced (*rule)(const Call&) = nullptr;  ///< Null if only its cost is known.
  std::size_t data_operands = 1;
  bool several_outputs = false;  ///< The rule also holds for outputs after the first.
};

auto find_operator(const ov::Node& node) -> const KnownOperator*;

}  // namespace portico::vino
