#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/servable.h"

namespace portico {

/// How large a batch of several requests may grow. A lone request may be any size. By default none share.
struct BatchLimits {
  std::int64_t rows = 0;
  std::size_t bytes = 0;
};

/// Decides which requests join a batch. It keeps a reference to the first.
class BatchPlan {
 public:
  BatchPlan(const Request& first, BatchLimits limits);

  auto is_full() const -> bool { return room_.rows <= 0; }

  /// Counts the request in, if it has the same inputs with like rows and there is room for it.
  auto try_add(const Request& request) -> bool;

 private:
  auto take_room(const Request& request) -> bool;

  const Request* first_;
  BatchLimits room_;
};

/// The rows of a request that a plan has accepted.
inline auto rows_of(const Request& request) -> std::int64_t { return request.inputs.front().tensor.shape.front(); }

}  // namespace portico
