#pragma once

#include <span>

#include "base/byte_budget.h"
#include "tensor/tensor.h"

namespace portico {

/// Counts the tensor against the budget for as long as its data lives.
auto with_lease(Tensor tensor, Lease lease) -> Tensor;

/// Undoes that, for outputs that leave: the transport counts a reply itself, and an embedding host may keep one for
/// longer than the server lives.
void drop_leases(std::span<NamedTensor> tensors);

}  // namespace portico
