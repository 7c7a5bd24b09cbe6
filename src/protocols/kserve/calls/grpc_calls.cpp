#include <utility>

#include "protocols/kserve/calls/calls.h"
#include "transport/protobuf_method.h"

namespace portico::kserve {
namespace {

using transport::GrpcCall;

auto server_live(Services&, const wire::ServerLiveRequest&) -> Result<wire::ServerLiveResponse> {
  wire::ServerLiveResponse reply;
  reply.set_live(true);
  return reply;
}

auto server_ready(Services& services, const wire::ServerReadyRequest&) -> Result<wire::ServerReadyResponse> {
  wire::ServerReadyResponse reply;
  reply.set_ready(services.catalog.is_ready());
  return reply;
}

/// An unknown model is "not ready" too, because clients that poll raise on any error.
void model_ready(Services& services, const wire::ModelReadyRequest& request, Answer<wire::ModelReadyResponse> answer) {
  auto tell = [answer = std::move(answer)](const Result<void>& readiness) mutable {
    wire::ModelReadyResponse reply;
    reply.set_ready(readiness.has_value());
    answer(std::move(reply));
  };
  const auto model = services.catalog.find(request.name(), request.version());
  model ? (*model)->default_stage().check_ready(std::move(tell)) : tell(Failure{model.error()});
}

template <class Call>
auto method(SharedServices services, Call function, Screen screen) -> transport::GrpcUnaryHandler {
  using Traits = CallTraits<Call>;
  return [services = std::move(services), function, screen](const transport::Payload& message, const GrpcCall& call) {
    const Result<void> admitted = screen ? screen(*services, message.bytes.view.size()) : Result<void>{};
    const auto request = admitted.and_then([&] { return transport::parse_message<typename Traits::Request>(message); });
    if (!request) {
      call.finish(Failure{request.error()});
      return;
    }
    Traits::run(function, *services, *request, [call](const Result<typename Traits::Reply>& reply) {
      call.reply(reply.transform(transport::serialize_message<google::protobuf::Message>));
    });
  };
}

}  // namespace

void add_grpc_calls(transport::Router& router, const SharedServices& services) {
  const auto add = [&](std::string_view name, auto function, Screen screen = nullptr) {
    router.add_grpc(grpc_path(name), method(services, function, screen));
  };
  add("ServerLive", server_live);
  add("ServerReady", server_ready);
  add("ServerMetadata", server_metadata);
  add("ModelReady", model_ready);
  add("ModelMetadata", model_metadata);
  add("ModelConfig", model_config);
  add("ModelStatistics", model_statistics);
  add("RepositoryIndex", repository_index);
  add("RepositoryModelLoad", load_model, screen_model_change);
  add("RepositoryModelUnload", unload_model, screen_model_change);
  add("SystemSharedMemoryStatus", region_status);
  add("SystemSharedMemoryRegister", register_region);
  add("SystemSharedMemoryUnregister", unregister_region);
  add("CudaSharedMemoryStatus", cuda_region_status);
  add("CudaSharedMemoryRegister", register_cuda_region);
  add("CudaSharedMemoryUnregister", unregister_cuda_region);
  add("LogSettings", log_settings);
  add("TraceSetting", trace_settings);
}

}  // namespace portico::kserve
