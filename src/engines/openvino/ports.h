#pragma once

// A model's inputs and outputs, in Portico's terms.

#include <optional>
#include <string>
#include <vector>

#include <openvino/core/model.hpp>

#include "backend/signature.h"
#include "base/result.h"
#include "engines/openvino/tflite_signature.h"

namespace portico::vino {

auto element_type_of(DType type) -> ov::element::Type;

/// A bounded range of sizes counts as any size.
auto shape_of(const ov::PartialShape& shape) -> std::optional<Shape>;

/// Sets an input's shape, with its bounds.
void set_shape(TensorSpec& input, const ov::PartialShape& shape);

/// In the model's order.
struct PortNames {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// Those that the model's author meant. `aliases` is empty unless the model is from a TFLite file.
auto names_of(const ov::Model& model, TfliteSignature aliases) -> PortNames;

/// Those that `get_any_name` gives.
auto any_names_of(const ov::Model& model) -> PortNames;

auto signature_of(const ov::Model& model, const PortNames& names) -> Result<Signature>;

}  // namespace portico::vino
