#include <functional>
#include <string>
#include <utility>

#include <boost/json/serialize.hpp>
#include <boost/json/value_from.hpp>

#include "base/text.h"
#include "protocols/kserve/kserve.h"
#include "protocols/kserve/metadata.h"
#include "protocols/kserve/rest_codec.h"

namespace portico::kserve {
namespace {

using boost::json::value_from;
using transport::error_response;
using transport::HttpRequest;
using transport::HttpResponder;
using transport::HttpResponse;
using Json = boost::json::value;

auto json_response(const Json& body, int status = 200) -> HttpResponse {
  return {.status = status, .body = ByteQueue{boost::json::serialize(body)}};
}

auto describe_tensors(const auto& tensors) -> boost::json::array {
  boost::json::array list;
  for (const auto& tensor : tensors) {
    list.push_back({{"name", tensor.name()}, {"datatype", tensor.datatype()}, {"shape", value_from(tensor.shape())}});
    boost::json::object parameters;
    for (const auto& [name, value] : tensor.parameters()) parameters[name] = value.int64_param();
    if (!parameters.empty()) list.back().as_object()["parameters"] = std::move(parameters);
  }
  return list;
}

auto name_in(const HttpRequest& request) -> std::string_view { return request.captures[0]; }

auto version_in(const HttpRequest& request) -> std::string_view {
  return request.captures.size() > 1 ? request.captures[1] : std::string_view{};
}

auto get_live(const Catalog&, const HttpRequest&) -> HttpResponse { return json_response({{"live", true}}); }

auto get_ready(const Catalog& catalog, const HttpRequest&) -> HttpResponse {
  const bool ready = catalog.is_ready();
  return json_response({{"ready", ready}}, ready ? 200 : 503);
}

auto get_server(const Catalog&, const HttpRequest&) -> HttpResponse {
  const auto server = server_metadata();
  return json_response(
      {{"name", server.name()}, {"version", server.version()}, {"extensions", value_from(server.extensions())}});
}

auto get_model_ready(const Catalog& catalog, const HttpRequest& request) -> HttpResponse {
  const auto model = catalog.find(name_in(request), version_in(request));
  if (model) return json_response({{"name", name_in(request)}, {"ready", true}});
  if (model.error().code == Errc::not_found) return error_response(model.error());
  return json_response({{"name", name_in(request)}, {"ready", false}, {"error", as_utf8(model.error().message)}}, 503);
}

auto get_model(const Catalog& catalog, const HttpRequest& request) -> HttpResponse {
  const auto model = model_metadata(catalog, name_in(request), version_in(request));
  if (!model) return error_response(model.error());
  return json_response({{"name", model->name()},
                        {"versions", value_from(model->versions())},
                        {"platform", model->platform()},
                        {"inputs", describe_tensors(model->inputs())},
                        {"outputs", describe_tensors(model->outputs())}});
}

void decode_and_submit(HttpRequest& request, Inference inference, HttpResponder responder) {
  if (const auto decoded = decode_rest(request, inference); !decoded) {
    responder.respond(error_response(about_model(inference.model->spec.name, decoded.error())));
    return;
  }
  inference.request.cancellation = responder.cancellation();
  submit(std::move(inference), std::move(request.body.lease),
         [responder = std::move(responder)](const ModelVersion& model, const ReplyForm& form, const auto& reply) {
           responder.respond(reply ? encode_rest(model, form, *reply) : error_response(reply.error()));
         });
}

void infer(const Catalog& catalog, Executor& workers, HttpRequest request, HttpResponder responder) {
  auto model = catalog.find(name_in(request), version_in(request));
  if (!model) {
    responder.respond(error_response(model.error()));
    return;
  }

  Inference inference{.model = *std::move(model)};
  if (is_quick_to_decode(request)) {
    inference.request.caller_loop = &responder.loop();
    decode_and_submit(request, std::move(inference), std::move(responder));
    return;
  }
  workers.post(
      [request = std::move(request), inference = std::move(inference), responder = std::move(responder)] mutable {
        if (responder.cancellation().stop_requested()) return;
        decode_and_submit(request, std::move(inference), std::move(responder));
      });
}

}  // namespace

void add_rest_routes(transport::Router& router, const Catalog& catalog, Executor& workers) {
  const auto get = [&](std::string pattern, HttpResponse (*answer)(const Catalog&, const HttpRequest&)) {
    router.add(
        {"GET", std::move(pattern), [&catalog, answer](const HttpRequest& request, const HttpResponder& responder) {
           responder.respond(answer(catalog, request));
         }});
  };
  for (const std::string model : {"/v2/models/{name}", "/v2/models/{name}/versions/{version}"}) {
    router.add(
        {"POST", model + "/infer", std::bind_front(infer, std::cref(catalog), std::ref(workers)), json_size_header});
    get(model + "/ready", get_model_ready);
    get(model, get_model);
  }
  get("/v2/health/live", get_live);
  get("/v2/health/ready", get_ready);
  get("/v2", get_server);
}

}  // namespace portico::kserve
