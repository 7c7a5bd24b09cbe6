#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <memory>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backend/engine.h"
#include "engines/onnxruntime/engine.h"
#include "engines/openvino/engine.h"
#include "support/results.h"

namespace portico::testing {

/// A model of tests/models/zoo.py.
inline auto generated(std::string_view name) -> ModelFile {
  return {(std::filesystem::path{MODEL_FOLDER} / name) += ".onnx", Format::onnx};
}

inline auto committed(std::string_view path, Format format) -> ModelFile {
  return {std::filesystem::path{SOURCE_FOLDER} / path, format};
}

inline auto contents_of(const std::filesystem::path& path) -> std::string {
  std::ifstream file{path, std::ios::binary};
  return {std::istreambuf_iterator{file}, {}};
}

/// A file in the build folder.
inline auto written(std::string_view name, std::string_view contents, Format format) -> ModelFile {
  const auto path = std::filesystem::path{MODEL_FOLDER} / name;
  std::ofstream{path, std::ios::binary} << contents;
  return {path, format};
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

struct EngineTest : ::testing::Test {
  explicit EngineTest(std::string_view name)
      : engine{name == "openvino" ? make_openvino_engine() : make_onnxruntime_engine()} {}

  auto load(std::string_view name, const LoadOptions& options = {}) const -> LoadedModel {
    return {*engine, generated(name), options};
  }

  auto load_error(std::string_view name, const LoadOptions& options = {}) const -> std::string {
    return message_of(engine->load(generated(name), options));
  }

  std::unique_ptr<Engine> engine;
};

/// For `INSTANTIATE_TEST_SUITE_P(, Suite, engine_names(), name_of_engine)`.
struct EveryEngineTest : ::testing::WithParamInterface<const char*>, EngineTest {
  EveryEngineTest() : EngineTest{GetParam()} {}
};

inline auto engine_names() { return ::testing::Values("onnxruntime", "openvino"); }
inline auto name_of_engine(const ::testing::TestParamInfo<const char*>& info) -> std::string { return info.param; }

}  // namespace portico::testing
