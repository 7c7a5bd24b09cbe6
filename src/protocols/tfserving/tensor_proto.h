#pragma once

#include <cstddef>
#include <string_view>

#include "base/byte_queue.h"
#include "schemas/tensorflow.pb.h"
#include "tensor/tensor.h"

namespace portico::tfserving {

/// A TensorProto, with its `tensor_content` left where it arrived.
struct WireTensor {
  tensorflow::TensorProto* fields;
  Bytes content;
};

auto data_type_of(DType type) -> tensorflow::DataType;

/// The memory that `decode_tensor` will fill. A list's last value repeats, so this can be far more than was sent.
struct FillSize {
  std::size_t listed = 0;
  std::size_t repeated = 0;
};

auto size_to_fill(const WireTensor& wire) -> Result<FillSize>;

/// `message` holds the content.
auto decode_tensor(const WireTensor& wire, const SharedBytes& message) -> Result<Tensor>;

/// Appends one entry of the map of tensors whose number is `field`. Fails if the message would be too large.
auto append_entry(ByteQueue& message, int field, const NamedTensor& entry, bool in_tensor_content,
                  google::protobuf::Arena& arena) -> Result<void>;

}  // namespace portico::tfserving
