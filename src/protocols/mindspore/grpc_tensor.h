#pragma once

// The Tensor message. The later protocol only adds fields and types to that of 2020.

#include <cstddef>

#include "base/byte_budget.h"
#include "base/byte_queue.h"
#include "tensor/tensor.h"

namespace portico::mindspore {

enum class Strings { refused, carried };

/// Numbers stay where they are in `message`. Strings are copied, and charged to `lease`.
auto read_tensor(const SharedBytes& message, Strings strings, Lease& lease) -> Result<Tensor>;

/// Whether the message has a type for an output.
auto check_sendable(const NamedTensor& output, Strings strings) -> Result<void>;

// For a tensor that is sendable.
auto size_of_tensor(const Tensor& tensor) -> std::size_t;
void put_tensor(ByteQueue& message, int field, const Tensor& tensor);

}  // namespace portico::mindspore
