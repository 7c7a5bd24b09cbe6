#pragma once

// Tensors as nested JSON arrays, with elements as json_writer.h describes them. A scalar is its bare element.

#include <string>

#include "base/bytes.h"
#include "tensor/tensor.h"

namespace portico::json {

enum class BytesAs { text_if_utf8, base64 };

/// Appends a block of that shape, which it removes from the front of `rest`, a tensor's data.
void append_nested(std::string& json, DType type, ShapeView shape, Bytes& rest, BytesAs style);

inline void append_nested(std::string& json, const Tensor& tensor, BytesAs style) {
  Bytes rest = tensor.data.view;
  append_nested(json, tensor.type, tensor.shape, rest, style);
}

}  // namespace portico::json
