#pragma once

// What this folder's JSON readers share.

#include <functional>
#include <limits>
#include <string_view>
#include <utility>

#include "tensor/json_reader.h"

namespace portico::client {

/// `json::read_document`, for text that has no padding after it.
inline auto read_json_object(std::string_view text, const std::function<Result<void>(json::Object&)>& read)
    -> Result<void> {
  return json::read_document(Buffer::copy_of(as_bytes(text)).view, read);
}

/// `json::read_tensor`, bounded by the size of the text alone.
inline auto read_json_data(json::Value data, DType type, Shape shape, std::size_t text_size) -> Result<Tensor> {
  ByteBudget budget{std::numeric_limits<std::size_t>::max()};
  Lease lease{budget};
  return json::read_tensor(data, type, std::move(shape), text_size, lease);
}

}  // namespace portico::client
