#pragma once

#include <utility>

#include "backend/arrival.h"
#include "base/lane.h"
#include "base/result.h"
#include "serving/catalog_view.h"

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
class ServingApi {
 public:
  ServingApi(Catalog& catalog, ModelControl& control, const Permissions& permitted, Lane& lane)
      : permissions{permitted}, workers{lane}, catalog_{catalog}, control_{control} {}

  auto catalog_for(Caller caller) const -> CatalogView { return {catalog_, std::move(caller)}; }
  auto control_for(Caller caller) const -> ControlView { return {control_, std::move(caller)}; }
  auto is_ready() const -> bool { return catalog_.is_ready(); }

  auto arrival_at(const Endpoint& endpoint) const -> Arrival {
    return times_requests ? Arrival{&endpoint, Clock::now()} : Arrival{};
  }

  bool times_requests = false;
  const Permissions& permissions;
  Lane& workers;  ///< For decoding, and whatever else would hold up an I/O thread.

 private:
  Catalog& catalog_;
  ModelControl& control_;
};

}  // namespace portico
