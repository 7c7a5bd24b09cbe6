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

auto version_in(std::span<const std::string> captures) -> std::string_view {
  return captures.size() > 1 ? captures[1] : std::string_view{};
}

void decode_and_submit(const Services& services, HttpRequest& request, Inference& inference, HttpResponder responder) {
  const auto decoded = decode_rest(request, services.regions_for(responder.caller()), inference);
  carry_id(inference, responder.caller());
  if (!decoded) {
    request.body.lease.release();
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
  auto model = services.catalog_for(responder.caller()).find(request.captures[0], version_in(request.captures));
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
  const Undecoded undecoded{inference.model->spec.name, request.body.bytes.view.size(), arrival};
  decode_on_worker(
      services, undecoded, responder,
      [&services, request = std::move(request), inference = std::move(inference)](
          HttpResponder own, Executor*) mutable { decode_and_submit(services, request, inference, std::move(own)); });
}

}  // namespace

void add_rest_inference(transport::Router& router, const SharedServices& services) {
  const auto handler = [services](HttpRequest request, HttpResponder responder) {
    infer(*services, request, std::move(responder));
  };
  const auto has_room = [services](std::span<const std::string> captures, const Caller& caller) {
    return check_room(services->catalog_for(caller), captures[0], version_in(captures),
                      services->arrival_at(rest_infer));
  };
  for (const char* pattern : {"/v2/models/{name}/infer", "/v2/models/{name}/versions/{version}/infer"}) {
    router.add(Need::inference, {.method = "POST",
                                 .pattern = pattern,
                                 .handler = handler,
                                 .binary_offset_header = json_size_header,
                                 .check_room = has_room});
  }
}

}  // namespace portico::kserve
