#include "serving/leased_tensor.h"

#include <memory>
#include <utility>

namespace portico {
namespace {

/// It poses as a deleter, since that is the one part of a shared pointer that can be found again by its type.
struct LeasedData {
  std::shared_ptr<const void> owner;
  Lease lease;

  void operator()(const void* /*unowned*/) const {}
};

}  // namespace

auto with_lease(Tensor tensor, Lease lease) -> Tensor {
  lease.force(tensor.data.view.size());
  const void* not_null = &lease.budget();
  tensor.data.owner = {not_null, LeasedData{std::move(tensor.data.owner), std::move(lease)}};
  return tensor;
}

void drop_leases(std::span<NamedTensor> tensors) {
  for (auto& [name, tensor] : tensors) {
    std::shared_ptr<const void>& owner = tensor.data.owner;
    while (const auto* leased = std::get_deleter<LeasedData>(owner)) owner = auto{leased->owner};
  }
}

}  // namespace portico
