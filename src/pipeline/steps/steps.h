#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "backend/signature.h"
#include "base/byte_budget.h"
#include "base/result.h"
#include "media/image_input.h"
#include "serving/step_settings.h"
#include "tensor/tensor.h"

namespace portico {

/// One for each input of the signature, in its order. Null for an optional one that is left out.
using StepInputs = std::span<const Tensor* const>;

/// A pure function of tensors. Callable from any thread.
class BuiltInStep {
 public:
  BuiltInStep(const BuiltInStep&) = delete;
  auto operator=(const BuiltInStep&) -> BuiltInStep& = delete;
  virtual ~BuiltInStep() = default;

  auto signature() const -> const Signature& { return signature_; }

  /// Whether these inputs take so few microseconds that an I/O thread may run them.
  virtual auto is_quick(StepInputs inputs) const -> bool;

  /// Checks the inputs, and gives every output in the signature's order. Outputs own their data, which counts against
  /// `budget` while it lives. Limits are checked before memory is taken. No message names the step.
  auto run(StepInputs inputs, ByteBudget& budget, const ImageLimits& limits) const -> Result<std::vector<Tensor>>;

 protected:
  explicit BuiltInStep(Signature signature) : signature_{std::move(signature)} {}

 private:
  /// The inputs fit the signature. Grows `lease` before it takes memory, for outputs or for its own use.
  virtual auto compute(StepInputs inputs, Lease& lease, const ImageLimits& limits) const
      -> Result<std::vector<Tensor>> = 0;

  Signature signature_;
};

/// Fails if the settings contradict each other.
auto make_step(const StepSettings& settings) -> Result<std::unique_ptr<const BuiltInStep>>;

}  // namespace portico
