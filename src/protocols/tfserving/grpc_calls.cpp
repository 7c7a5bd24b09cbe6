#include <algorithm>
#include <string>

#include "base/text.h"
#include "protocols/tfserving/descriptions.h"
#include "transport/protobuf_method.h"

namespace portico::tfserving {
namespace {

using transport::GrpcCall;
using transport::Payload;

auto get_metadata(const CatalogView& catalog, const wire::GetModelMetadataRequest& request)
    -> Result<wire::GetModelMetadataResponse> {
  constexpr std::string_view only_field = "signature_def";
  const auto& fields = request.metadata_field();
  if (fields.empty() || std::ranges::count(fields, only_field) != fields.size()) {
    return invalid("metadata_field holds {}, expected {}", quote_all(fields), quote(only_field));
  }
  PORTICO_ASSIGN(const ModelHandle model, find_model(catalog, target_of(request.model_spec())));
  wire::GetModelMetadataResponse reply;
  identify(*model, "", *reply.mutable_model_spec());
  PORTICO_CHECK((*reply.mutable_metadata())[only_field].PackFrom(describe_signatures(*model)));
  return reply;
}

/// A request with no configuration asks only that the sources be read again.
auto take_config(const Services& services, const Payload& message) -> Result<void> {
  PORTICO_TRY(services.permissions.reload);
  PORTICO_ASSIGN(const auto request, transport::parse_message<wire::ReloadConfigRequest>(message));
  if (request.config().config_case() == wire::ModelServerConfig::CONFIG_NOT_SET) return {};
  if (services.options.replace_models) return services.options.replace_models(request.config());
  return fail(Errc::permission_denied,
              "a request may not name files to load here; send one with no config to read the sources again, or start "
              "the server with `portico tensorflow_model_server`");
}

void reload(const Services& services, const Payload& message, const GrpcCall& call) {
  if (const auto taken = take_config(services, message); !taken) {
    call.finish(taken);
    return;
  }
  const Caller& caller = call.caller();
  services.control_for(caller).reload([catalog = services.catalog_for(caller), call](const Result<void>& outcome) {
    if (const auto fault = fault_of_reload(outcome, catalog)) {
      call.finish(Failure{*fault});
      return;
    }
    wire::ReloadConfigResponse reply;
    reply.mutable_status()->set_error_code(wire::StatusProto::OK);
    call.reply(transport::serialize_message(reply));
  });
}

}  // namespace

void add_grpc_calls(transport::Router& router, const SharedServices& services) {
  const std::string prediction = "/tensorflow.serving.PredictionService/";
  router.add_grpc(
      Need::inference, prediction + "GetModelMetadata",
      transport::unary_method<wire::GetModelMetadataRequest>([services](const auto& request, const Caller& caller) {
        return get_metadata(services->catalog_for(caller), request);
      }));
  for (const char* method : {"Classify", "Regress", "MultiInference"}) {
    router.add_grpc(Need::inference, prediction + method,
                    [method](const Payload&, const GrpcCall& call) { call.finish(only_predict(method)); });
  }

  const std::string models = "/tensorflow.serving.ModelService/";
  router.add_grpc(
      Need::inference, models + "GetModelStatus",
      transport::unary_method<wire::GetModelStatusRequest>([services](const auto& request, const Caller& caller) {
        return describe_target(services->catalog_for(caller), target_of(request.model_spec()),
                               services->options.ok_message);
      }));
  router.add_grpc(Need::administration_of_all_models, models + "HandleReloadConfigRequest",
                  [services](const Payload& message, const GrpcCall& call) { reload(*services, message, call); });
}

}  // namespace portico::tfserving
