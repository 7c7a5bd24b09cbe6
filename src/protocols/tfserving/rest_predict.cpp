#include <string>
#include <utility>

#include "base/text.h"
#include "protocols/tfserving/rest_codec.h"
#include "serving/decoding.h"

namespace portico::tfserving {
namespace {

using transport::error_response;
using transport::HttpRequest;
using transport::HttpResponder;
using transport::Payload;

constexpr Endpoint rest_predict{"TensorFlowServing", "REST", "Predict"};

/// Removes ":predict" from the path's last segment.
auto take_method(std::string& segment) -> Result<void> {
  const std::size_t colon = segment.rfind(':');
  const std::string_view method = colon == std::string::npos ? "" : std::string_view{segment}.substr(colon);
  if (method == ":classify" || method == ":regress" || method == ":explain") return only_predict(quote(method));
  if (method != ":predict") return invalid("the path ends in {}, expected ':predict' after it", quote(segment));
  segment.resize(colon);
  return {};
}

void decode_and_submit(Payload& body, Prediction prediction, HttpResponder responder) {
  const auto layout = decode_rest(body, prediction);
  if (!layout) {
    body.lease.release();
    responder.respond(error_response(refusal(*prediction.model, layout.error(), prediction.request.arrival)));
    return;
  }
  auto respond = [responder = std::move(responder), &signature = *prediction.signature, layout = *layout](
                     const ModelVersion& model, const Result<Response>& answer) {
    if (!answer) {
      responder.respond(error_response(answer.error()));
    } else if (auto text = encode_rest(*answer, signature, layout)) {
      responder.respond({.body = ByteQueue{*std::move(text)}});
    } else {
      responder.respond(error_response(about_model(model.spec.name, text.error())));
    }
  };
  std::move(prediction).submit(std::move(body.lease), std::move(respond));
}

void predict(const Services& services, const ModelPath& path, HttpRequest& request, HttpResponder responder) {
  auto model = take_method(request.captures.back()).and_then([&] {
    return find_model(services.catalog_for(responder.caller()), path.target_of(request));
  });
  if (!model) {
    responder.respond(error_response(model.error()));
    return;
  }
  Prediction prediction{
      .model = *std::move(model),
      .request = {.cancellation = responder.cancellation(), .arrival = services.arrival_at(rest_predict)}};
  prediction.request.id = responder.caller().request_id();
  if (services.options.rest_timeout) prediction.request.deadline = deadline_in(*services.options.rest_timeout);

  const Undecoded undecoded{prediction.model->spec.name, request.body.bytes.view.size(), prediction.request.arrival};
  decode_promptly(
      services, undecoded, std::move(responder),
      [body = std::move(request.body), prediction = std::move(prediction)](HttpResponder own, Executor* loop) mutable {
        prediction.request.caller_loop = loop;
        decode_and_submit(body, std::move(prediction), std::move(own));
      });
}

}  // namespace

void add_rest_predict(transport::Router& router, const SharedServices& services) {
  for (const ModelPath& path : model_paths) {
    const auto handler = [services, path](HttpRequest request, HttpResponder responder) {
      predict(*services, path, request, std::move(responder));
    };
    const auto has_room = [services](std::span<const std::string> captures, const Caller& caller) -> Result<void> {
      std::string last = captures.back();
      if (!take_method(last)) return {};
      const CatalogView catalog = services->catalog_for(caller);
      const Arrival arrival = services->arrival_at(rest_predict);
      return captures.size() == 1 ? check_room(catalog, last, "", arrival)
                                  : check_room(catalog, captures.front(), last, arrival);
    };
    router.add(Need::inference,
               {.method = "POST", .pattern = std::string{path.pattern}, .handler = handler, .check_room = has_room});
  }
}

}  // namespace portico::tfserving
