#pragma once

// The Tensor message. The later protocol only adds strings to that of 2020, whose clients see those as tensors of an
// unknown type, with no data, and so can still use the other outputs.

#include <cstddef>

#include "base/byte_budget.h"
#include "base/byte_queue.h"
#include "tensor/tensor.h"

namespace portico::mindspore {

/// Numbers stay where they are in `message`, if they are aligned. Others, and strings, are copied and charged to
/// `lease`.
auto read_tensor(const SharedBytes& message, Lease& lease) -> Result<Tensor>;

/// Whether the message has a type for an output.
auto check_sendable(const NamedTensor& output) -> Result<void>;

// For a tensor that is sendable.
auto size_of_tensor(const Tensor& tensor) -> std::size_t;
void put_tensor(ByteQueue& message, int field, const Tensor& tensor);

}  // namespace portico::mindspore
