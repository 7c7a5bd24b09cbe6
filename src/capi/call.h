#pragma once

#include "backend/servable.h"
#include "capi/error.h"
#include "capi/gate.h"
#include "capi/output_buffers.h"
#include "capi/request.h"
#include "capi/server.h"

namespace portico::capi {

/// One inference, blocking or not. While it lives, its version stays loaded and its server cannot finish stopping.
/// It must live until its sink has completed and `submit` has returned, whichever is later.
class Call {
 public:
  /// Pins a version, and gives what to submit to it.
  auto begin(portico_server& server, const portico_request& request) -> Outcome<Request>;

  auto model() const -> const ModelVersion& { return *model_; }

  /// Turns the model's answer into the host's, which then owns it.
  auto finish(Result<Response>&& answer, portico_response*& response) const -> Outcome<>;

 private:
  Gate::Pass pass_;  // Given up last.
  ModelHandle model_;
  OutputBuffers buffers_;
};

}  // namespace portico::capi
