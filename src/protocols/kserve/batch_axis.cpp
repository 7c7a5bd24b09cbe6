#include "protocols/kserve/batch_axis.h"

#include <algorithm>

namespace portico::kserve {
namespace {

auto has_free_rows(const TensorSpec& tensor) -> bool {
  return tensor.shape && !tensor.shape->empty() && tensor.shape->front() == any_size;
}

/// Clients cannot make an input whose only axis is the batch, and they start with batches of one.
auto takes_batches(const TensorSpec& input) -> bool {
  return has_free_rows(input) && input.shape->size() > 1 && input.range_of(0).contains(1);
}

}  // namespace

auto declares_shapes(const DeclaredInterface& declared) -> bool {
  const auto has_shape = [](const DeclaredTensor& tensor) { return tensor.shape.has_value(); };
  return std::ranges::any_of(declared.inputs, has_shape) || std::ranges::any_of(declared.outputs, has_shape);
}

auto max_batch_size(const ModelVersion& model) -> std::int64_t {
  const DeclaredInterface& declared = model.spec.declared;
  if (declared.max_rows > 0 || declares_shapes(declared)) return declared.max_rows;

  const auto& [inputs, outputs] = model.default_signature();
  if (inputs.empty() || !std::ranges::all_of(inputs, takes_batches) || !std::ranges::all_of(outputs, has_free_rows))
    return 0;
  std::int64_t most = SizeRange::unbounded;
  for (const TensorSpec& input : inputs) most = std::min(most, input.range_of(0).most);
  return most == SizeRange::unbounded ? static_cast<std::int64_t>(model.spec.batching.max_rows) : most;
}

}  // namespace portico::kserve
