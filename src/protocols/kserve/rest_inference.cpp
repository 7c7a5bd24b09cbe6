#include <string>
#include <utility>

#include "protocols/kserve/rest_codec.h"
#include "protocols/kserve/services.h"

namespace portico::kserve {
namespace {

using transport::error_response;
using transport::HttpRequest;
using transport::HttpResponder;

void decode_and_submit(const Services& services, HttpRequest& request, Inference& inference, HttpResponder responder) {
  const auto decoded = decode_rest(request, services.regions_for(responder.caller()), inference);
  carry_id(inference, responder.caller());
  if (!decoded) {
    responder.respond(error_response(refusal(*inference.model, decoded.error())));
    return;
  }
  inference.request.cancellation = responder.cancellation();
  submit(inference, std::move(request.body.lease), services.workers,
         [responder = std::move(responder)](const ModelVersion& model, const ReplyForm& form, const auto& reply) {
           responder.respond(reply ? encode_rest(model, form, *reply) : error_response(reply.error()));
         });
}

void infer(const Services& services, HttpRequest& request, HttpResponder responder) {
  const std::string_view version = request.captures.size() > 1 ? request.captures[1] : std::string_view{};
  auto model = services.catalog_for(responder.caller()).find(request.captures[0], version);
  if (!model) {
    responder.respond(error_response(model.error()));
    return;
  }

  Inference inference{.model = *std::move(model)};
  if (is_quick_to_decode(request)) {
    inference.request.caller_loop = &responder.loop();
    decode_and_submit(services, request, inference, std::move(responder));
    return;
  }
  services.workers.post([&services, request = std::move(request), inference = std::move(inference),
                         responder = std::move(responder)] mutable {
    if (responder.cancellation().stop_requested()) return;
    decode_and_submit(services, request, inference, std::move(responder));
  });
}

}  // namespace

void add_rest_inference(transport::Router& router, const SharedServices& services) {
  const auto handler = [services](HttpRequest request, HttpResponder responder) {
    infer(*services, request, std::move(responder));
  };
  router.add(Need::inference, {"POST", "/v2/models/{name}/infer", handler, json_size_header});
  router.add(Need::inference, {"POST", "/v2/models/{name}/versions/{version}/infer", handler, json_size_header});
}

}  // namespace portico::kserve
