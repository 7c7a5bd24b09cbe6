#include <string>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "base/text.h"
#include "protocols/kserve/calls/calls.h"
#include "protocols/kserve/calls/message_json.h"

namespace portico::kserve {
namespace {

using boost::json::object;
using transport::error_response;
using transport::HttpRequest;
using transport::HttpResponder;
using transport::HttpResponse;
using Json = boost::json::value;

/// Where a call's JSON differs from its messages.
struct Form {
  Screen screen = nullptr;
  object (*request)(object body) = nullptr;
  Json (*reply)(Json message) = nullptr;
};

auto json_response(const Json& body) -> HttpResponse { return {.body = ByteQueue{boost::json::serialize(body)}}; }

auto readiness_response(const Json& body, bool is_ready) -> HttpResponse {
  HttpResponse response = json_response(body);
  if (!is_ready) {
    response.status = 503;
    response.headers.push_back(transport::retry_after());
  }
  return response;
}

auto parse_body(Bytes body) -> Result<object> {
  if (body.size() > largest_call) {
    return fail(Errc::too_large, "the body of this call may hold at most {}", describe_size(largest_call));
  }
  const std::string_view text = absl::StripAsciiWhitespace(absl::StripPrefix(as_text(body), "\xEF\xBB\xBF"));
  if (text.empty()) return {};
  boost::system::error_code error;
  Json document = boost::json::parse(text, error);
  if (error) return invalid("the body is not valid JSON: {}", error.message());
  if (!document.is_object()) return invalid("the body is {}, expected a JSON object", quote(text));
  return std::move(document.get_object());
}

/// The names in a pattern's braces, which are those of fields of the request.
auto captured_fields(std::string_view pattern) -> std::vector<std::string> {
  std::vector<std::string> fields;
  for (const std::string_view segment : absl::StrSplit(pattern, '/')) {
    if (segment.starts_with('{')) fields.emplace_back(segment.substr(1, segment.size() - 2));
  }
  return fields;
}

auto read_request(const Context& context, const HttpRequest& http, const std::vector<std::string>& captured,
                  const Form& form, google::protobuf::Message& request) -> Result<void> {
  if (form.screen) PORTICO_TRY(form.screen(context, http.body.bytes.view.size()));
  PORTICO_ASSIGN(object fields, http.head.method == "POST" ? parse_body(http.body.bytes.view) : object{});
  if (form.request) fields = form.request(std::move(fields));
  for (std::size_t index = 0; index < captured.size(); ++index) fields[captured[index]] = http.captures[index];
  return from_json(fields, request);
}

auto write_reply(const google::protobuf::Message& reply, const Form& form) -> HttpResponse {
  return json_response(form.reply ? form.reply(to_json(reply)) : to_json(reply));
}

template <class Call>
auto handler(SharedServices services, std::string_view pattern, Call function, Form form) -> transport::HttpHandler {
  using Traits = CallTraits<Call>;
  return [services = std::move(services), captured = captured_fields(pattern), function, form](
             const HttpRequest& http, const HttpResponder& responder) {
    const Context context{*services, responder.caller()};
    typename Traits::Request request;
    if (const auto read = read_request(context, http, captured, form, request); !read) {
      responder.respond(error_response(read.error()));
      return;
    }
    Traits::run(function, context, request, [responder, form](const Result<typename Traits::Reply>& reply) {
      responder.respond(reply ? write_reply(*reply, form) : error_response(reply.error()));
    });
  };
}

auto only_field(Json message) -> Json { return std::move(message.get_object().begin()->value()); }

auto as_region_list(Json message) -> Json {
  boost::json::array list;
  for (auto& region : message.at("regions").get_object()) list.push_back(std::move(region.value()));
  return list;
}

auto without_empty_parameters(Json metadata) -> Json {
  for (const char* side : {"inputs", "outputs"}) {
    for (Json& tensor : metadata.at(side).get_array()) {
      if (tensor.at("parameters").get_object().empty()) tensor.get_object().erase("parameters");
    }
  }
  return metadata;
}

auto from_log_settings(object body) -> object { return {{"settings", std::move(body)}}; }

// In messages, each trace setting is a list of strings. In JSON, only the level is.
auto from_trace_settings(object body) -> object {
  for (auto& setting : body) {
    Json& value = setting.value();
    if (value.is_number()) value = boost::json::serialize(value);
    if (value.is_string()) value = boost::json::array(1, value);
    value = object{{"value", value}};
  }
  return {{"settings", std::move(body)}};
}

auto as_trace_settings(Json message) -> Json {
  object settings;
  for (const auto& [name, setting] : message.at("settings").get_object()) {
    settings[name] = name == "trace_level" ? setting.at("value") : setting.at("value").at(0);
  }
  return settings;
}

void tell_readiness(const CatalogView& catalog, const HttpRequest& request, const HttpResponder& responder) {
  const std::string& name = request.captures[0];
  const auto tell = [name, responder](const Result<void>& readiness) {
    object body{{"name", name}, {"ready", readiness.has_value()}};
    if (!readiness) body["error"] = as_utf8(readiness.error().message);
    responder.respond(readiness_response(std::move(body), readiness.has_value()));
  };
  const auto model = catalog.find_ready(name, request.captures.size() > 1 ? request.captures[1] : std::string_view{});
  if (model) {
    (*model)->default_stage().check_ready(tell);
  } else if (model.error().code == Errc::unavailable) {
    tell(Failure{model.error()});
  } else {
    responder.respond(error_response(model.error()));
  }
}

/// These answer by their status, which messages have no place for.
void add_health_routes(transport::Router& router, const ServingApi& api) {
  router.add(Need::nothing, {"GET", "/v2/health/live", [](const HttpRequest&, const HttpResponder& responder) {
                               responder.respond(json_response({{"live", true}}));
                             }});
  router.add(Need::nothing, {"GET", "/v2/health/ready", [api](const HttpRequest&, const HttpResponder& responder) {
                               const bool ready = api.is_ready();
                               responder.respond(readiness_response({{"ready", ready}}, ready));
                             }});
  for (const char* pattern : {"/v2/models/{name}/ready", "/v2/models/{name}/versions/{version}/ready"}) {
    router.add(Need::inference, {"GET", pattern, [api](const HttpRequest& request, const HttpResponder& responder) {
                                   tell_readiness(api.catalog_for(responder.caller()), request, responder);
                                 }});
  }
}

}  // namespace

void add_rest_calls(transport::Router& router, const SharedServices& services) {
  const auto add = [&](Need need, const char* method, const std::string& pattern, auto function, Form form = {}) {
    router.add(need, {method, pattern, handler(services, pattern, function, form)});
  };
  add_health_routes(router, *services);
  add(Need::inference, "GET", "/v2", server_metadata);
  add(Need::inference, "GET", "/v2/models/stats", model_statistics);  // It hides the metadata of a model of that name.
  for (const std::string model : {"/v2/models/{name}", "/v2/models/{name}/versions/{version}"}) {
    add(Need::inference, "GET", model, model_metadata, {.reply = without_empty_parameters});
    add(Need::inference, "GET", model + "/config", model_config, {.reply = only_field});
    add(Need::inference, "GET", model + "/stats", model_statistics);
  }
  for (const std::string repository : {"/v2/repository", "/v2/repository/{repository_name}"}) {
    add(Need::inference, "POST", repository + "/index", repository_index, {.reply = only_field});
    add(Need::administration, "POST", repository + "/models/{model_name}/load", load_model,
        {.screen = screen_model_change});
    add(Need::administration, "POST", repository + "/models/{model_name}/unload", unload_model,
        {.screen = screen_model_change});
  }
  for (const std::string region : {"", "/region/{name}"}) {
    add(Need::inference_on_all_models, "GET", "/v2/systemsharedmemory" + region + "/status", region_status,
        {.reply = as_region_list});
    add(Need::inference_on_all_models, "POST", "/v2/systemsharedmemory" + region + "/unregister", unregister_region);
    add(Need::inference_on_all_models, "GET", "/v2/cudasharedmemory" + region + "/status", cuda_region_status,
        {.reply = as_region_list});
    add(Need::inference_on_all_models, "POST", "/v2/cudasharedmemory" + region + "/unregister", unregister_cuda_region);
  }
  add(Need::inference_on_all_models, "POST", "/v2/systemsharedmemory/region/{name}/register", register_region);
  add(Need::inference_on_all_models, "POST", "/v2/cudasharedmemory/region/{name}/register", register_cuda_region);
  for (const char* method : {"GET", "POST"}) {
    add(Need::administration_of_all_models, method, "/v2/logging", log_settings,
        {.request = from_log_settings, .reply = only_field});
    for (const char* pattern : {"/v2/trace/setting", "/v2/models/{model_name}/trace/setting"}) {
      add(Need::administration, method, pattern, trace_settings,
          {.request = from_trace_settings, .reply = as_trace_settings});
    }
  }
}

}  // namespace portico::kserve
