#include "rollout/callee_stamp.h"

#include <absl/hash/hash.h>

namespace portico {
namespace {

auto add(Stamp stamp, const std::vector<TensorSpec>& tensors) -> Stamp {
  for (const TensorSpec& tensor : tensors) {
    stamp = absl::HashOf(stamp, tensor.name, describe(tensor), tensor.optional, tensor.labels, tensor.softmax,
                         tensor.also_takes, tensor.layout, tensor.columns);
  }
  return absl::HashOf(stamp, tensors.size());
}

auto add(Stamp stamp, const ModelVersion& model) -> Stamp {
  for (const auto& [name, servable] : model.servables) {
    const Signature& signature = servable->signature();
    stamp = add(add(absl::HashOf(stamp, name, signature.streams), signature.inputs), signature.outputs);
  }
  for (const ModelReference& callee : models_called_by(model.spec)) stamp = absl::HashOf(stamp, callee.name);
  return stamp;
}

}  // namespace

auto stamp_callees(std::span<const ModelReference> callees, const Catalog& catalog) -> Stamp {
  Stamp stamp = 0;
  for (const ModelReference& callee : callees) {
    const auto model = catalog.find(callee.name, callee.version);
    stamp = absl::HashOf(model ? add(stamp, **model) : stamp, model.has_value());
  }
  return stamp;
}

}  // namespace portico
