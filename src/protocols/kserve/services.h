#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "protocols/kserve/regions.h"
#include "serving/api.h"
#include "transport/router.h"

namespace portico::kserve {

/// The server, and what this protocol's clients have told it.
struct Services : ServingApi {
  explicit Services(const ServingApi& api) : ServingApi{api}, regions_{api.permissions.shared_memory} {}

  /// Any client can read any region through a model, so they are closed to a key that is only for some models.
  auto regions_for(const Caller& caller) -> Regions& { return caller.grant().all_models ? regions_ : closed_regions_; }
  auto regions_for(const Caller& caller) const -> const Regions& {
    return caller.grant().all_models ? regions_ : closed_regions_;
  }

 private:
  Result<void> closed_ = fail(Errc::permission_denied, "shared memory needs an API key that is for all models");
  Regions regions_;
  Regions closed_regions_{closed_};
};

/// Every route holds one, and only lends it to its requests.
using SharedServices = std::shared_ptr<Services>;

inline auto grpc_path(std::string_view method) -> std::string {
  return "/inference.GRPCInferenceService/" + std::string{method};
}

void add_rest_inference(transport::Router& router, const SharedServices& services);
void add_grpc_inference(transport::Router& router, const SharedServices& services);

// All the other calls.
void add_rest_calls(transport::Router& router, const SharedServices& services);
void add_grpc_calls(transport::Router& router, const SharedServices& services);

}  // namespace portico::kserve
