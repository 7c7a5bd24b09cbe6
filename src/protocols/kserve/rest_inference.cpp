#include <string>
#include <utility>

#include "protocols/kserve/rest_codec.h"
#include "protocols/kserve/server_timing.h"
#include "protocols/kserve/services.h"

namespace portico::kserve {
namespace {

using transport::error_response;
using transport::HttpRequest;
using transport::HttpResponder;

constexpr Endpoint rest_infer{"KServe", "REST", "ModelInfer"};

auto encode(const ModelVersion& model, const ReplyForm& form, const Response& reply) -> transport::HttpResponse {
  transport::HttpResponse encoded = encode_rest(model, form, reply);
  if (form.wants_timing) encoded.headers.push_back({"Server-Timing", server_timing(reply.times, Clock::now())});
  return encoded;
}

void decode_and_submit(const Services& services, HttpRequest& request, Inference& inference, HttpResponder responder) {
  const auto decoded = decode_rest(request, services.regions_for(responder.caller()), inference);
  carry_id(inference, responder.caller());
  if (!decoded) {
    responder.respond(error_response(refusal(*inference.model, decoded.error(), inference.request.arrival)));
    return;
  }
  inference.request.cancellation = responder.cancellation();
  submit(inference, std::move(request.body.lease), services.workers,
         [responder = std::move(responder)](const ModelVersion& model, const ReplyForm& form, const auto& reply) {
           responder.respond(reply ? encode(model, form, *reply) : error_response(reply.error()));
         });
}

void infer(const Services& services, HttpRequest& request, HttpResponder responder) {
  const bool wants_timing = request.head.query("timing") == "1";
  const Arrival arrival = wants_timing ? Arrival{&rest_infer, Clock::now()} : services.arrival_at(rest_infer);
  const std::string_view version = request.captures.size() > 1 ? request.captures[1] : std::string_view{};
  auto model = services.catalog_for(responder.caller()).find(request.captures[0], version);
  if (!model) {
    responder.respond(error_response(model.error()));
    return;
  }

  Inference inference{
      .model = *std::move(model), .request = {.arrival = arrival}, .form = {.wants_timing = wants_timing}};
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
