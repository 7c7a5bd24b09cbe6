#include <utility>

#include "protocols/kserve/calls/calls.h"
#include "transport/protobuf_method.h"

namespace portico::kserve {
namespace {

using transport::GrpcCall;

auto server_live(const Context&, const wire::ServerLiveRequest&) -> Result<wire::ServerLiveResponse> {
  wire::ServerLiveResponse reply;
  reply.set_live(true);
  return reply;
}

auto server_ready(const Context& context, const wire::ServerReadyRequest&) -> Result<wire::ServerReadyResponse> {
  wire::ServerReadyResponse reply;
  reply.set_ready(context.catalog.is_ready());
  return reply;
}

/// An unknown model is "not ready" too, because clients that poll raise on any error.
void model_ready(const Context& context, const wire::ModelReadyRequest& request,
                 Answer<wire::ModelReadyResponse> answer) {
  const auto model = context.catalog.find_ready(request.name(), request.version());
  if (!model && model.error().code == Errc::permission_denied) {
    answer(Failure{model.error()});
    return;
  }
  auto tell = [answer = std::move(answer)](const Result<void>& readiness) mutable {
    wire::ModelReadyResponse reply;
    reply.set_ready(readiness.has_value());
    answer(std::move(reply));
  };
  model ? (*model)->default_stage().check_ready(std::move(tell)) : tell(Failure{model.error()});
}

template <class Call>
auto method(SharedServices services, Call function, Screen screen) -> transport::GrpcUnaryHandler {
  using Traits = CallTraits<Call>;
  return [services = std::move(services), function, screen](const transport::Payload& message, const GrpcCall& call) {
    const Context context{*services, call.caller()};
    const Result<void> admitted = screen ? screen(context, message.bytes.view.size()) : Result<void>{};
    const auto request = admitted.and_then([&] { return transport::parse_message<typename Traits::Request>(message); });
    if (!request) {
      call.finish(Failure{request.error()});
      return;
    }
    Traits::run(function, context, *request, [call](const Result<typename Traits::Reply>& reply) {
      call.reply(reply.transform(transport::serialize_message<google::protobuf::Message>));
    });
  };
}

}  // namespace

void add_grpc_calls(transport::Router& router, const SharedServices& services) {
  const auto add = [&](Need need, std::string_view name, auto function, Screen screen = nullptr) {
    router.add_grpc(need, grpc_path(name), method(services, function, screen));
  };
  add(Need::nothing, "ServerLive", server_live);
  add(Need::nothing, "ServerReady", server_ready);
  add(Need::inference, "ServerMetadata", server_metadata);
  add(Need::inference, "ModelReady", model_ready);
  add(Need::inference, "ModelMetadata", model_metadata);
  add(Need::inference, "ModelConfig", model_config);
  add(Need::inference, "ModelStatistics", model_statistics);
  add(Need::inference, "RepositoryIndex", repository_index);
  add(Need::administration, "RepositoryModelLoad", load_model, screen_model_change);
  add(Need::administration, "RepositoryModelUnload", unload_model, screen_model_change);
  add(Need::inference_on_all_models, "SystemSharedMemoryStatus", region_status);
  add(Need::inference_on_all_models, "SystemSharedMemoryRegister", register_region);
  add(Need::inference_on_all_models, "SystemSharedMemoryUnregister", unregister_region);
  add(Need::inference_on_all_models, "CudaSharedMemoryStatus", cuda_region_status);
  add(Need::inference_on_all_models, "CudaSharedMemoryRegister", register_cuda_region);
  add(Need::inference_on_all_models, "CudaSharedMemoryUnregister", unregister_cuda_region);
  add(Need::administration_of_all_models, "LogSettings", log_settings);
  add(Need::administration, "TraceSetting", trace_settings);
}

}  // namespace portico::kserve
