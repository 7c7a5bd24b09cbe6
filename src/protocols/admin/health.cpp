#include <algorithm>
#include <functional>
#include <optional>
#include <stop_token>
#include <utility>

#include "protocols/admin/admin.h"
#include "schemas/health.pb.h"
#include "transport/protobuf_method.h"

namespace portico::admin {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;
using transport::GrpcCall;
using Status = HealthCheckResponse::ServingStatus;

auto status_of(const std::string& service, const transport::Router& router, const Catalog& catalog) -> Status {
  if (!service.empty() && !std::ranges::contains(router.grpc_services(), service)) {
    return HealthCheckResponse::SERVICE_UNKNOWN;
  }
  return catalog.is_ready() ? HealthCheckResponse::SERVING : HealthCheckResponse::NOT_SERVING;
}

auto report(Status status) -> HealthCheckResponse {
  HealthCheckResponse response;
  response.set_status(status);
  return response;
}

void send(const GrpcCall& call, Status status) { call.send(call.frame(transport::serialize_message(report(status)))); }

/// Sends the status now, and again each time that it changes.
class Watch final : public transport::GrpcReader {
 public:
  Watch(GrpcCall call, const transport::Router& router, Catalog& catalog)
      : call_{std::move(call)}, router_{router}, catalog_{catalog} {}

  void on_message(transport::Payload message) override {
    auto request = transport::parse_message<HealthCheckRequest>(message);
    if (std::exchange(has_asked_, true)) request = invalid("this method takes one message, but a second came");
    if (!request) {
      call_.finish(Failure{request.error()});
      return;
    }
    has_said_stopping_ = catalog_.draining().stop_requested();
    const Status status = status_of(request->service(), router_, catalog_);
    send(call_, status);
    if (status == HealthCheckResponse::NOT_SERVING) {
      on_ready_.emplace(catalog_.starting(), [this] { path().post(std::mem_fn(&Watch::say_serving)); });
    }
    if (status != HealthCheckResponse::SERVICE_UNKNOWN) {
      on_draining_.emplace(catalog_.draining(), [this] { path().post(std::mem_fn(&Watch::say_stopping)); });
    }
  }

  void on_end() override {
    if (!has_asked_) call_.finish(invalid("this method takes one message, but none came"));
  }

  void on_drain() override {
    say_stopping();
    call_.finish(transport::server_stopping());
  }

 private:
  auto path() -> transport::ReturnPath<Watch> { return {call_.loop(), *this, call_.cancellation()}; }

  void say_serving() {
    if (catalog_.is_ready()) send(call_, HealthCheckResponse::SERVING);
  }

  void say_stopping() {
    if (!std::exchange(has_said_stopping_, true)) send(call_, HealthCheckResponse::NOT_SERVING);
  }

  GrpcCall call_;
  const transport::Router& router_;
  Catalog& catalog_;
  bool has_asked_ = false;
  bool has_said_stopping_ = false;
  std::optional<std::stop_callback<Task>> on_ready_;
  std::optional<std::stop_callback<Task>> on_draining_;
};

}  // namespace

void add_grpc_health(transport::Router& router, Catalog& catalog) {
  const auto check = [&](const HealthCheckRequest& request, const Caller&) -> Result<HealthCheckResponse> {
    const Status status = status_of(request.service(), router, catalog);
    if (status != HealthCheckResponse::SERVICE_UNKNOWN) return report(status);
    return fail(Errc::not_found, "there is no service {}; the services are {}", quote(request.service()),
                quote_all(router.grpc_services()));
  };
  router.add_grpc(Need::nothing, "/grpc.health.v1.Health/Check", transport::unary_method<HealthCheckRequest>(check));
  router.add_grpc(Need::nothing, "/grpc.health.v1.Health/Watch", [&](const transport::Headers&, GrpcCall call) {
    return std::make_unique<Watch>(std::move(call), router, catalog);
  });
}

}  // namespace portico::admin
