#pragma once

// A model's inputs and outputs, in Portico's terms.

#include <optional>

#include <openvino/core/model.hpp>

#include "backend/signature.h"
#include "base/result.h"
#include "engines/openvino/tflite_signature.h"

namespace portico::vino {

auto element_type_of(DType type) -> ov::element::Type;

/// A bounded range of sizes counts as any size.
auto shape_of(const ov::PartialShape& shape) -> std::optional<Shape>;

/// In the model's order. `aliases` is empty unless the model is from a TFLite file.
auto signature_of(const ov::Model& model, TfliteSignature aliases) -> Result<Signature>;

}  // namespace portico::vino
