#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <core/session/onnxruntime_cxx_api.h>

#include "backend/engine.h"

namespace portico::ort {

/// A model in ONNX Runtime. Any number of threads may run it at once.
struct Session {
  std::shared_ptr<Ort::Env> environment;
  Ort::Session handle{nullptr};
  Signature signature;
  GraphFacts facts;
  std::vector<std::string> notes;

  /// For each output, whether a run can be handed memory to write it into. Then only its rows may be free.
  std::vector<bool> preallocated;
};

/// Lets ONNX Runtime's exceptions through.
auto open_session(std::shared_ptr<Ort::Env> environment, const std::filesystem::path& path, const LoadOptions& options)
    -> Result<Session>;

}  // namespace portico::ort
