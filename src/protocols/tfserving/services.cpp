#include "protocols/tfserving/services.h"

#include "protocols/tfserving/tfserving.h"
#include "serving/admission.h"

namespace portico::tfserving {

auto find_model(const CatalogView& catalog, const Target& target) -> Result<ModelHandle> {
  if (target.name.empty()) return invalid("the request names no model; set model_spec.name");
  auto model = catalog.find(target.name, target.version);
  // Clients tell an unknown label from an unknown model by this.
  if (!model && target.is_label && model.error().code == Errc::not_found && catalog.status_of(target.name)) {
    model.error().code = Errc::invalid_argument;
  }
  return model;
}

auto only_predict(std::string_view method) -> Failure {
  return fail(Errc::unsupported, "{} is not implemented; call Predict, with the model's input tensors", method);
}

auto Prediction::choose_signature(std::string_view name) -> Result<void> {
  if (name == default_signature_name && !model->servables.contains(name)) name = "";
  PORTICO_ASSIGN(const Stage* stage, first_stage(*model, name));
  request.signature = name;
  signature = &stage->signature();
  if (!signature->streams) return {};
  return fail(Errc::unsupported, "it streams its responses, but Predict takes one; call KServe's ModelStreamInfer");
}

void add_routes(transport::Router& router, const ServingApi& api, Options options, const transport::Limits& limits) {
  const auto services = std::make_shared<const Services>(api, std::move(options), limits.max_request_size);
  add_rest_predict(router, services);
  add_rest_calls(router, services);
  add_grpc_predict(router, services);
  add_grpc_calls(router, services);
}

}  // namespace portico::tfserving
