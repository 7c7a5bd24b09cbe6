#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "backend/replica.h"
#include "backend/signature.h"
#include "base/result.h"

namespace portico {

enum class Format { onnx, openvino_ir, paddle, saved_model, frozen_graph, tflite };

constexpr auto name_of(Format format) -> std::string_view {
  // clang-format off
  switch (format) {
    case Format::onnx:         return "ONNX";
    case Format::openvino_ir:  return "OpenVINO IR";
    case Format::paddle:       return "Paddle";
    case Format::saved_model:  return "TensorFlow SavedModel";
    case Format::frozen_graph: return "TensorFlow frozen graph";
    case Format::tflite:       return "TFLite";
  }
  // clang-format on
  std::unreachable();
}

struct ModelFile {
  std::filesystem::path path;  ///< For a SavedModel, its folder.
  Format format = Format::onnx;
};

enum class Precision { fp32, bf16 };

constexpr auto name_of(Precision precision) -> std::string_view {
  return precision == Precision::fp32 ? "fp32" : "bf16";
}

struct LoadOptions {
  std::string device = "cpu";
  Precision precision = Precision::fp32;
  unsigned concurrency = 1;  ///< How many replicas may run at once, each on one core.
};

/// What reading a model's graph proves about it. Doubt counts as "no".
struct GraphFacts {
  /// Succeeds if axis 0 of every input passes to axis 0 of every output with no row touching another, so that
  /// requests may share a batch. Otherwise it says what stands in the way.
  Result<void> independent_rows = invalid("the graph was not examined");

  /// It runs on the CPU, and its cost follows from its inputs' shapes alone, whatever their values.
  bool predictable_cost = false;
};

/// A loaded model: the weights that its replicas share. It must outlive them. Callable from any thread.
class Network {
 public:
  virtual ~Network() = default;

  virtual auto signature() const -> const Signature& = 0;
  virtual auto facts() const -> const GraphFacts& = 0;
  virtual auto make_replica() -> Result<std::unique_ptr<Replica>> = 0;
};

/// An inference library. Making one is free: the library starts with the first `load`. Callable from any thread.
class Engine {
 public:
  virtual ~Engine() = default;

  /// As users write it after `--engine`.
  virtual auto name() const -> std::string_view = 0;
  virtual auto reads(Format format) const -> bool = 0;
  virtual auto load(const ModelFile& file, const LoadOptions& options) -> Result<std::unique_ptr<Network>> = 0;
};

}  // namespace portico
