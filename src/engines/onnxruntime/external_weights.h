#pragma once

// Left to itself, ONNX Runtime maps the files that hold a model's weights. Writing over one would then change the
// model's answers, and shortening it would kill the process.

#include <filesystem>
#include <map>
#include <string>

#include <core/session/onnxruntime_cxx_api.h>

#include "base/bytes.h"
#include "base/result.h"
#include "schemas/onnx.pb.h"

namespace portico::ort {

struct ExternalWeights {
  std::map<std::string, SharedBytes> files;  ///< By the names that the model gives them.
  bool edited_model = false;

  /// A session made with `options` copies what it needs, and until then this object must live.
  void lend_to(Ort::SessionOptions& options) const;
};

/// Reads the files that `model` names. ONNX Runtime takes only the main graph's initializers from memory, so any other
/// external tensor is moved into `model`.
auto read_external_weights(onnx::Model& model, const std::filesystem::path& folder) -> Result<ExternalWeights>;

}  // namespace portico::ort
