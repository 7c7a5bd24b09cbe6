#pragma once

#include <memory>
#include <utility>

#include "base/byte_budget.h"
#include "tensor/tensor.h"

namespace portico {

/// Counts the tensor against the budget for as long as its data lives.
inline auto with_lease(Tensor tensor, Lease lease) -> Tensor {
  lease.force(tensor.data.view.size());
  tensor.data.owner =
      std::make_shared<std::pair<std::shared_ptr<const void>, Lease>>(std::move(tensor.data.owner), std::move(lease));
  return tensor;
}

}  // namespace portico
