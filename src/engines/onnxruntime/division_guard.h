#pragma once

// ONNX Runtime leaves integer division to the processor, which kills the process on a zero divisor or an overflow.

#include <optional>
#include <string_view>

#include "schemas/onnx.pb.h"

namespace portico::ort {

/// The start of the name of every node that `guard_divisions` adds.
inline constexpr std::string_view division_guard = "portico_division_guard";

/// A copy in which such a division is an ordinary failure of a node before it. Nothing if no integer Div or Mod in
/// the main graph has a divisor that depends on the inputs.
auto guard_divisions(const onnx::Model& model) -> std::optional<onnx::Model>;

}  // namespace portico::ort
