#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "backend/engine.h"

namespace portico::testing {

/// A model whose behaviour a test chooses, and that records the shape of each run.
struct Toy {
  using Compute = std::function<Result<std::vector<Tensor>>(const Tensor& x)>;

  /// Gives x times 2 and x times 3, and fails on a negative element.
  static auto multiples(const Tensor& x) -> Result<std::vector<Tensor>> {
    if (std::ranges::any_of(x.values<float>(), [](float value) { return value < 0; })) return invalid("negative");
    std::vector<Tensor> outputs;
    for (const float factor : {2.0F, 3.0F}) {
      std::vector<float> values{std::from_range, x.values<float>()};
      for (float& value : values) value *= factor;
      outputs.push_back(make_tensor<float>(DType::f32, x.shape, values));
    }
    return outputs;
  }

  Signature signature{.inputs = {{"x", DType::f32, Shape{any_size, any_size}}}, .outputs = {{"twice"}, {"thrice"}}};
  GraphFacts facts{.independent_rows = {}};
  Compute compute = multiples;
  LoadOptions loaded_with;
  std::mutex mutex;
  std::vector<Shape> runs;
  std::vector<unsigned> threads_of_runs;
};

class ToyNetwork final : public Network, public Replica {
 public:
  explicit ToyNetwork(Toy& toy, unsigned threads = 1) : toy_{toy}, threads_{threads} {}

  auto signature() const -> const Signature& override { return toy_.signature; }
  auto facts() const -> const GraphFacts& override { return toy_.facts; }
  auto make_replica() -> Result<std::unique_ptr<Replica>> override {
    return std::make_unique<ToyNetwork>(toy_, threads_);
  }

  auto run(const Batch& batch, OutputAllocator&) -> Result<std::vector<Tensor>> override {
    {
      const std::scoped_lock lock{toy_.mutex};
      toy_.runs.push_back(batch.inputs[0]->shape);
      toy_.threads_of_runs.push_back(threads_);
    }
    PORTICO_ASSIGN(const auto all, toy_.compute(*batch.inputs[0]));
    std::vector<Tensor> wanted;
    wanted.reserve(batch.outputs.size());
    for (const std::size_t output : batch.outputs) wanted.push_back(all[output]);
    return wanted;
  }

 private:
  Toy& toy_;
  unsigned threads_;
};

class ToyEngine final : public Engine {
 public:
  explicit ToyEngine(Toy& toy) : toy_{toy} {}

  auto name() const -> std::string_view override { return "toy"; }
  auto reads(Format) const -> bool override { return true; }
  auto load(const ModelFile&, const LoadOptions& options) -> Result<std::unique_ptr<Network>> override {
    toy_.loaded_with = options;
    return std::make_unique<ToyNetwork>(toy_, options.threads);
  }

 private:
  Toy& toy_;
};

}  // namespace portico::testing
