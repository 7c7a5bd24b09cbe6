#pragma once

#include <cstddef>
#include <utility>

#include "base/executor.h"
#include "serving/catalog.h"

namespace portico {

/// Parsing more than this would hold up an I/O thread's other connections.
inline constexpr std::size_t largest_decoded_on_loop = 32UZ << 10;

/// Calls `decode(caller_loop)` for a request of `size` bytes that came on `loop`: at once if it is small, and otherwise
/// on a worker, with null.
template <class Decode>
void decode_promptly(std::size_t size, Executor& loop, Executor& workers, Decode decode) {
  if (size <= largest_decoded_on_loop) {
    decode(&loop);
  } else {
    workers.post([decode = std::move(decode)] mutable { decode(nullptr); });
  }
}

/// The error for a request that will not be submitted. It is counted among the model's failures.
inline auto refusal(const ModelVersion& model, const Error& error, Arrival arrival = {}) -> Error {
  model.count_refusal(error.code, arrival);
  return about_model(model.spec.name, error);
}

}  // namespace portico
