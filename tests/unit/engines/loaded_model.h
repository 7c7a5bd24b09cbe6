#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backend/engine.h"
#include "support/results.h"

namespace portico::testing {

/// A model of tests/models/zoo.py.
inline auto generated(std::string_view name) -> ModelFile {
  return {(std::filesystem::path{MODEL_FOLDER} / name) += ".onnx", Format::onnx};
}

inline auto committed(std::string_view path, Format format) -> ModelFile {
  return {std::filesystem::path{SOURCE_FOLDER} / path, format};
}

template <class T>
auto tensor_of(DType type, Shape shape, const std::vector<T>& values) -> Tensor {
  return make_tensor<T>(type, std::move(shape), values);
}

inline auto floats(Shape shape, const std::vector<float>& values) -> Tensor {
  return tensor_of(DType::f32, std::move(shape), values);
}

inline auto integers(Shape shape, const std::vector<std::int64_t>& values) -> Tensor {
  return tensor_of(DType::i64, std::move(shape), values);
}

template <class T = float>
auto values_of(const Tensor& tensor) -> std::vector<T> {
  return {std::from_range, tensor.values<T>()};
}

/// "x: FP32 [-1, 2]" for each, with a question mark after the names of optional ones.
inline auto summary_of(const std::vector<TensorSpec>& specs) -> std::vector<std::string> {
  std::vector<std::string> lines;
  lines.reserve(specs.size());
  for (const TensorSpec& spec : specs) lines.push_back(spec.name + (spec.optional ? "?: " : ": ") + describe(spec));
  return lines;
}

/// A network with one replica.
struct LoadedModel {
  LoadedModel(Engine& engine, const ModelFile& file, const LoadOptions& options = {})
      : network{must(engine.load(file, options))}, replica{must(network->make_replica())} {}

  auto inputs() const -> std::vector<std::string> { return summary_of(network->signature().inputs); }
  auto outputs() const -> std::vector<std::string> { return summary_of(network->signature().outputs); }

  /// Inputs past those given are left out. By default, all outputs are wanted.
  auto run(const std::vector<Tensor>& given, std::vector<std::size_t> wanted = {}) const
      -> Result<std::vector<Tensor>> {
    std::vector<const Tensor*> pointers(network->signature().inputs.size());
    for (std::size_t index = 0; index < given.size(); ++index) pointers.at(index) = &given[index];
    if (wanted.empty()) {
      wanted.resize(network->signature().outputs.size());
      std::ranges::iota(wanted, 0);
    }
    OutputAllocator allocator;
    return replica->run({pointers, wanted}, allocator);
  }

  auto first_output(const std::vector<Tensor>& given) const -> Tensor { return must(run(given)).front(); }

  std::unique_ptr<Network> network;
  std::unique_ptr<Replica> replica;
};

}  // namespace portico::testing
