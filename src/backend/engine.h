#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backend/load_options.h"
#include "backend/replica.h"
#include "backend/signature.h"
#include "base/result.h"

namespace portico {

enum class Format {
  onnx,
  openvino_ir,
  paddle,
  saved_model,
  frozen_graph,
  tflite,
  python_model,
  mindir,
  paddle_program,
  torchscript,
  torch_export,
  servable_config,
  pipeline,
};

constexpr auto name_of(Format format) -> std::string_view {
  // clang-format off
  switch (format) {
    case Format::onnx:            return "ONNX";
    case Format::openvino_ir:     return "OpenVINO IR";
    case Format::paddle:          return "Paddle";
    case Format::saved_model:     return "TensorFlow SavedModel";
    case Format::frozen_graph:    return "TensorFlow frozen graph";
    case Format::tflite:          return "TFLite";
    case Format::python_model:    return "Python model";
    case Format::mindir:          return "MindIR";
    case Format::paddle_program:  return "Paddle 3";
    case Format::torchscript:     return "TorchScript";
    case Format::torch_export:    return "PyTorch export";
    case Format::servable_config: return "servable config";
    case Format::pipeline:        return "pipeline";
  }
  // clang-format on
  std::unreachable();
}

struct ModelFile {
  std::filesystem::path path;  ///< For a SavedModel, its folder.
  Format format = Format::onnx;

  auto operator==(const ModelFile&) const -> bool = default;
};

/// What reading a model's graph proves about it. Doubt counts as "no".
struct GraphFacts {
  /// Succeeds if axis 0 of every input passes to axis 0 of every output with no row touching another, so that
  /// requests may share a batch. Otherwise it says what stands in the way.
  Result<void> independent_rows = invalid("the graph was not examined");

  /// It runs on the CPU, and its cost follows from its inputs' shapes alone, whatever their values.
  bool predictable_cost = false;

  std::size_t weight_bytes = 0;  ///< Roughly.
  bool draws_random = false;
};

struct OtherSignature {
  std::string name;
  std::optional<std::string> repeats;  ///< One that is listed before it, or "" for the default. It then needs no load.
};

/// A loaded model: the weights that its replicas share. It must outlive them, and it no longer depends on its files,
/// which may be overwritten. Callable from any thread.
class Network {
 public:
  virtual ~Network() = default;

  virtual auto signature() const -> const Signature& = 0;
  virtual auto facts() const -> const GraphFacts& = 0;
  virtual auto make_replica() -> Result<std::unique_ptr<Replica>> = 0;

  /// The file's other signatures, each of which can be loaded as a network of its own.
  virtual auto other_signatures() const -> std::vector<OtherSignature> { return {}; }

  /// What its owner should know about how it was loaded, such as an option that had no effect.
  virtual auto notes() const -> std::vector<std::string> { return {}; }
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
