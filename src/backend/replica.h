#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/result.h"
#include "tensor/tensor.h"

namespace portico {

/// One run's work, already checked against the model's signature. It may hold the rows of several requests.
struct Batch {
  std::span<const Tensor* const> inputs;  ///< In the signature's order; null for an optional input left out.
  std::span<const std::size_t> outputs;   ///< Positions in the signature; at least one, and none twice.
};

/// Where a run's outputs go.
class OutputAllocator {
 public:
  virtual ~OutputAllocator() = default;

  /// Exactly `size` bytes for the signature's output at position `output`. By default, from the buffer pool.
  virtual auto allocate(std::size_t output, std::size_t size) -> Result<Buffer>;
};

/// What a native engine implements. It knows nothing of queues or sockets. One thread at a time may use it.
class Replica {
 public:
  virtual ~Replica() = default;

  /// Computes on the calling thread and returns one tensor for each of `batch.outputs`, in that order.
  /// Outputs are written into memory from `allocator` where the engine can do so, and otherwise own the engine's
  /// memory. Either way no later run changes them, and they never borrow from the inputs. After a failure the
  /// replica is still usable.
  virtual auto run(const Batch& batch, OutputAllocator& allocator) -> Result<std::vector<Tensor>> = 0;
};

}  // namespace portico
