#pragma once

#include <string>

#include "protocols/tfserving/services.h"

namespace portico::tfserving {

enum class Layout {
  rows,     ///< "instances", answered with "predictions".
  columns,  ///< "inputs", answered with "outputs".
};

/// Chooses the prediction's signature and fills its inputs. It frees the body's text.
auto decode_rest(transport::Payload& body, Prediction& prediction) -> Result<Layout>;

auto encode_rest(const Response& response, const Signature& signature, Layout layout) -> Result<std::string>;

}  // namespace portico::tfserving
