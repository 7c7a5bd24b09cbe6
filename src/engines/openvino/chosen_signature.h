#pragma once

// OpenVINO reads only one signature of a file, and offers no choice. So it is given a copy in which that is ours.

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backend/engine.h"
#include "engines/openvino/saved_model.h"
#include "engines/openvino/tflite_signature.h"

namespace portico::vino {

struct ChosenSignature {
  std::filesystem::path path;        ///< For OpenVINO to read.
  std::shared_ptr<const void> copy;  ///< Keeps that there, if it is a copy.
  TfliteSignature aliases;
  OtherSignatures others;            ///< Listed only beside the default.
  std::vector<std::string> outputs;  ///< If they are known.

  /// OpenVINO passes over a signature that it does not understand, and serves the whole graph instead.
  auto check_outputs(std::span<const std::string> served) const -> Result<void>;
};

/// `name` is empty for the default. Lets the file system's exceptions through.
auto choose_signature(const ModelFile& file, const std::string& name) -> Result<ChosenSignature>;

}  // namespace portico::vino
