#include "protocols/openai/text_route.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "protocols/openai/errors.h"
#include "protocols/openai/models.h"
#include "serving/decoding.h"
#include "serving/single_response.h"
#include "serving/text_names.h"
#include "tensor/json_element_reader.h"

namespace portico::openai {
namespace {

using transport::HttpRequest;
using transport::HttpResponder;
using transport::Payload;

/// Returns the model's name, if the body has one, and frees the body.
auto read_body(Payload& body, TextCall& call, Request& request) -> Result<std::optional<std::string>> {
  const SharedBytes text = std::move(body.bytes);
  std::optional<std::string> model;
  std::optional<bool> truncate;
  const auto read_field = [&](std::string_view key, json::Value& value) -> Result<void> {
    if (key == "model") return json::read_string(value, R"("model")").transform([&](auto name) { model = name; });
    if (key == "truncate") return read_flag(value, key).transform([&](bool flag) { truncate = flag; });
    return call.read_field(key, value);
  };
  PORTICO_TRY(
      json::read_document(text.view, [&](json::Object& root) { return json::for_each_field(root, read_field); }));
  if (truncate) request.parameters.push_back({std::string{text_names::truncate}, *truncate});
  body.lease.force(body.lease.size() - text.view.size());
  return model;
}

auto names_that_suit(const CatalogView& catalog, const TextRoute& route) -> std::vector<std::string> {
  std::vector<std::string> names;
  for (const auto& [name, status] : catalog.statuses()) {
    if (status.default_version && route.suits(*status.versions.at(*status.default_version).model))
      names.push_back(name);
  }
  return names;
}

/// A model is never guessed: vectors of two models look alike, and mean nothing to each other.
auto choose_model(const CatalogView& catalog, const TextRoute& route, const std::optional<std::string>& name)
    -> Result<ModelHandle> {
  if (!name) {
    return invalid(R"(the request has no "model"; those that can {} are {})", route.purpose,
                   quote_all(names_that_suit(catalog, route)));
  }
  PORTICO_ASSIGN(ModelHandle model, find_model(catalog, *name));
  if (route.suits(*model)) return model;
  return invalid("model {} cannot {}, which needs {}; those that can are {}", quote(model->spec.name), route.purpose,
                 route.requirement, quote_all(names_that_suit(catalog, route)));
}

auto write_reply(const TextCall& call, const ModelVersion& model, const Response& response) -> Result<std::string> {
  const auto counted = std::ranges::find(response.parameters, text_names::token_count, &Parameter::name);
  PORTICO_CHECK(counted != response.parameters.end() && response.outputs.size() == 1);
  const auto tokens = std::get<std::int64_t>(counted->value);

  std::string reply = "{";
  PORTICO_TRY(call.append_fields(reply, response.outputs.front().tensor));
  reply += R"(,"model":)";
  append_json_string(reply, as_utf8(model.spec.name));
  absl::StrAppend(&reply, R"(,"usage":{"prompt_tokens":)", tokens, R"(,"total_tokens":)", tokens, "}}");
  return reply;
}

/// Takes the responder, unless it fails.
auto decode_and_submit(const CatalogView& catalog, const TextRoute& route, Payload& body, Request request,
                       HttpResponder& responder) -> Result<void> {
  std::unique_ptr<TextCall> call = route.begin(body.lease);
  PORTICO_ASSIGN(const auto name, read_body(body, *call, request));
  PORTICO_ASSIGN(const ModelHandle model, choose_model(catalog, route, name));
  if (const auto filled = call->fill(request, *model); !filled) {
    return Failure{refusal(*model, filled.error(), request.arrival)};
  }
  auto respond = [model, responder = std::move(responder), call = std::move(call)](const Result<Response>& answer) {
    auto reply = answer.and_then([&](const Response& response) { return write_reply(*call, *model, response); });
    responder.respond(reply ? transport::HttpResponse{.body = ByteQueue{*std::move(reply)}}
                            : error_reply(about_model(model->spec.name, reply.error())));
  };
  model->submit(std::move(request), single_reply(std::move(body.lease), std::move(respond)));
  return {};
}

void answer(const ServingApi& api, const TextRoute& route, Payload body, const HttpResponder& responder) {
  Request request{.cancellation = responder.cancellation()};
  request.id = responder.caller().request_id();
  request.arrival = api.arrival_at(route.endpoint);
  const std::size_t size = body.bytes.view.size();
  // The loop's thread is never offered: no model of text is that quick, and long replies are written where it ends.
  decode_promptly(
      api, {.size = size}, responder,
      [&api, &route, body = std::move(body), request = std::move(request)](HttpResponder own, Executor*) mutable {
        const auto submitted = decode_and_submit(api.catalog_for(own.caller()), route, body, std::move(request), own);
        if (submitted) return;
        body.lease.release();
        own.respond(error_reply(submitted.error()));
      });
}

}  // namespace

void add_text_route(transport::Router& router, const ServingApi& api, std::string path, const TextRoute& route) {
  router.add(Need::inference,
             {"POST", std::move(path), [api, &route](HttpRequest request, const HttpResponder& responder) {
                answer(api, route, std::move(request.body), responder);
              }});
}

auto read_flag(json::Value& value, std::string_view key) -> Result<bool> {
  if (bool flag = false; json::read_element(value, flag)) return flag;
  return json::unexpected(value, absl::StrCat("\"", key, "\""), "true or false");
}

auto read_count(json::Value& value, std::string_view key) -> Result<std::size_t> {
  std::size_t count = 0;
  if (!json::read_element(value, count)) {
    return json::unexpected(value, absl::StrCat("\"", key, "\""), "an integer of 1 or more");
  }
  if (count == 0) return invalid(R"("{}" is 0, expected an integer of 1 or more)", key);
  return count;
}

}  // namespace portico::openai
