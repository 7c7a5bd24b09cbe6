#include <functional>
#include <string>
#include <utility>

#include "protocols/kserve/grpc_inference.h"
#include "protocols/kserve/kserve.h"
#include "protocols/kserve/metadata.h"
#include "transport/protobuf_method.h"

namespace portico::kserve {
namespace {

using transport::GrpcCall;
using transport::unary_method;

struct UnaryReplier {
  GrpcCall call;

  void answer(const ModelVersion& model, const ReplyForm& form, const Response& response) const {
    call.reply(encode_grpc(model, form, response));
  }
  void refuse(std::string_view /*id*/, const Error& error) const { call.finish(Failure{error}); }
};

template <class Reply>
auto readiness(bool is_ready) -> Result<Reply> {
  Reply reply;
  reply.set_ready(is_ready);
  return reply;
}

auto liveness(const inference::ServerLiveRequest&) -> Result<inference::ServerLiveResponse> {
  inference::ServerLiveResponse reply;
  reply.set_live(true);
  return reply;
}

}  // namespace

void add_routes(transport::Router& router, const ServingApi& api) {
  add_rest_routes(router, api.catalog, api.workers);
  add_grpc_methods(router, api.catalog, api.workers);
}

void add_grpc_methods(transport::Router& router, const Catalog& catalog, Executor& workers) {
  const auto add = [&](const std::string& method, transport::GrpcHandler handler) {
    router.add_grpc("/inference.GRPCInferenceService/" + method, std::move(handler));
  };
  const GrpcServices services{catalog, workers};

  add("ModelInfer", [services](transport::Payload message, GrpcCall call) {
    infer(services, std::move(message), UnaryReplier{std::move(call)});
  });
  add("ModelStreamInfer", std::bind_front(open_inference_stream, services));
  add("ModelMetadata", unary_method<inference::ModelMetadataRequest>([&](const auto& request) {
        return model_metadata(catalog, request.name(), request.version());
      }));
  // An unknown model is "not ready" too, because clients that poll raise on any error.
  add("ModelReady", unary_method<inference::ModelReadyRequest>([&](const auto& request) {
        return readiness<inference::ModelReadyResponse>(catalog.find(request.name(), request.version()).has_value());
      }));
  add("ServerMetadata", unary_method<inference::ServerMetadataRequest>(
                            [](const auto&) { return Result<inference::ServerMetadataResponse>{server_metadata()}; }));
  add("ServerLive", unary_method<inference::ServerLiveRequest>(liveness));
  add("ServerReady", unary_method<inference::ServerReadyRequest>(
                         [&](const auto&) { return readiness<inference::ServerReadyResponse>(catalog.is_ready()); }));
}

}  // namespace portico::kserve
