#pragma once

// An ONNX file as data, before ONNX Runtime sees it.

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "backend/signature.h"
#include "base/bytes.h"
#include "base/result.h"
#include "schemas/onnx.pb.h"

namespace portico::ort {

/// The weights stay in `file`, which the result keeps alive.
auto parse_model(const SharedBytes& file, const std::filesystem::path& path) -> Result<onnx::Model>;

using LabelsByOutput = std::map<std::string, std::vector<std::string>>;

/// Classifiers end in a ZipMap, which turns a matrix of probabilities into a list of dictionaries. This makes each
/// such output the matrix again, and returns the dictionaries' keys.
auto unzip_outputs(onnx::Graph& graph) -> LabelsByOutput;

/// Labels outputs with the classes of a classifier that has no ZipMap, or else with those in the model's metadata.
void label_outputs(const onnx::Model& model, std::span<TensorSpec> outputs);

}  // namespace portico::ort
