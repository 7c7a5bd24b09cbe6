#pragma once

#include <vector>

#include <absl/container/inlined_vector.h>

#include "backend/servable.h"
#include "capi/error.h"
#include "capi/request.h"

namespace portico::capi {

/// Gets one call's outputs into the host's buffers.
class OutputBuffers {
 public:
  /// The outputs to ask for. A buffer goes with them only if an engine could write there.
  auto plan(const portico_request& request, const Signature& signature) -> Result<std::vector<WantedOutput>>;

  /// Copies the outputs that were written elsewhere, and fails if one does not fit.
  auto fill(Response& response) const -> Outcome<>;

 private:
  absl::InlinedVector<portico_request::Buffer, 2> buffers_;
};

}  // namespace portico::capi
