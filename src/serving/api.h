#pragma once

#include "base/executor.h"
#include "base/result.h"
#include "serving/catalog.h"
#include "serving/model_control.h"

namespace portico {

/// What clients may change. Each is the refusal to send, if they may not.
struct Permissions {
  Result<void> load_models = needs_admin();
  Result<void> reload = needs_admin();
  Result<void> shared_memory =
      fail(Errc::permission_denied, "shared memory is off; to turn it on, start the server with --allow-client-shm");

  static auto needs_admin() -> Failure {
    return fail(Errc::permission_denied, "this call changes the server; to allow that, start it with --allow-admin");
  }
};

/// All that a protocol sees of a server, which outlives its routes.
struct ServingApi {
  Catalog& catalog;
  ModelControl& control;
  const Permissions& permissions;
  Executor& workers;  ///< For decoding, and whatever else would hold up an I/O thread.
};

}  // namespace portico
