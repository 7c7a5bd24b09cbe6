#pragma once

#include <string>
#include <vector>

#include "backend/signature.h"
#include "base/result.h"
#include "serving/model_spec.h"

namespace portico {

/// Two shapes of the same elements. They have equally many free dimensions, which pair up in order.
struct Reshape {
  std::string tensor;
  Shape client;
  Shape model;
};

/// A model as its configuration declares it. What fits `client` fits the model, once it is reshaped.
struct DeclaredView {
  Signature client;  ///< In the order declared.
  Signature model;   ///< The same tensors, just as narrow, in the model's own shapes and order.
  std::vector<Reshape> input_reshapes;
  std::vector<Reshape> output_reshapes;
};

/// Fails if the declaration contradicts the model.
auto fit_declared(const DeclaredInterface& declared, const Signature& native) -> Result<DeclaredView>;

}  // namespace portico
