#include <algorithm>
#include <string>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <google/protobuf/json/json.h>

#include "base/text.h"
#include "protocols/tfserving/descriptions.h"

namespace portico::tfserving {
namespace {

using transport::error_response;
using transport::HttpRequest;
using transport::HttpResponder;
using transport::HttpResponse;

enum class Keys { snake_case, camel_case };

auto as_json(const google::protobuf::Message& message, Keys keys = Keys::snake_case) -> std::string {
  google::protobuf::json::PrintOptions options;
  options.always_print_fields_with_no_presence = true;
  options.preserve_proto_field_names = keys == Keys::snake_case;
  std::string text;
  PORTICO_CHECK(google::protobuf::json::MessageToJsonString(message, &text, options).ok());
  return text;
}

auto as_json(std::string_view name) -> std::string {
  std::string text;
  append_json_string(text, as_utf8(name));
  return text;
}

auto response_of(Result<std::string> text) -> HttpResponse {
  return text ? HttpResponse{.body = ByteQueue{*std::move(text)}} : error_response(text.error());
}

/// KServe's v1 clients read "name" and "ready", and TensorFlow Serving's the rest.
auto status_of(const CatalogView& catalog, const Target& target, std::string_view ok_message) -> Result<std::string> {
  PORTICO_ASSIGN(const auto status, describe_target(catalog, target, ok_message));
  const bool is_ready = !catalog.is_draining() &&
                        std::ranges::contains(status.model_version_status(), wire::ModelVersionStatus::AVAILABLE,
                                              &wire::ModelVersionStatus::state);
  return absl::StrCat(R"({"name":)", as_json(target.name), R"(,"ready":)", is_ready ? "true," : "false,",
                      as_json(status).substr(1));
}

/// TensorFlow Serving spells the keys one way and OVMS the other, so both are there.
auto metadata_of(const CatalogView& catalog, const Target& target) -> Result<std::string> {
  PORTICO_ASSIGN(const ModelHandle model, find_model(catalog, target));
  wire::ModelSpec spec;
  identify(*model, "", spec);
  const wire::SignatureDefMap signatures = describe_signatures(*model);
  return absl::StrCat(R"({"model_spec":)", as_json(spec), R"(,"modelSpec":)", as_json(spec, Keys::camel_case),
                      R"(,"metadata":{"signature_def":)", absl::StripSuffix(as_json(signatures), "}"), ",",
                      as_json(signatures, Keys::camel_case).substr(1), "}}");
}

/// OVMS's view of all models.
auto describe_config(const CatalogView& catalog) -> std::string {
  std::string models;
  for (const auto& [name, model] : catalog.statuses()) {
    absl::StrAppend(&models, models.empty() ? "" : ",", as_json(name), ":", as_json(describe_versions(model, "OK")));
  }
  return absl::StrCat("{", models, "}");
}

void reload(const Services& services, const HttpResponder& responder) {
  constexpr int precondition_failed = 412;
  if (!services.permissions.reload) {
    responder.respond(error_response(services.permissions.reload.error()));
    return;
  }
  const Caller& caller = responder.caller();
  services.control_for(caller).reload([catalog = services.catalog_for(caller), responder](const Result<void>& outcome) {
    const auto fault = fault_of_reload(outcome, catalog);
    responder.respond(fault ? error_response(precondition_failed, fault->message)
                            : response_of(describe_config(catalog)));
  });
}

}  // namespace

void add_rest_calls(transport::Router& router, const SharedServices& services) {
  using Answer = std::function<Result<std::string>(const CatalogView&, const HttpRequest&)>;
  const auto add_get = [&](std::string pattern, Answer answer) {
    auto handler = [services, answer = std::move(answer)](const HttpRequest& request, const HttpResponder& responder) {
      responder.respond(response_of(answer(services->catalog_for(responder.caller()), request)));
    };
    router.add(Need::inference, {"GET", std::move(pattern), std::move(handler)});
  };
  for (const ModelPath& path : model_paths) {
    add_get(std::string{path.pattern}, [services, path](const CatalogView& catalog, const HttpRequest& request) {
      return status_of(catalog, path.target_of(request), services->options.ok_message);
    });
    add_get(absl::StrCat(path.pattern, "/metadata"), [path](const CatalogView& catalog, const HttpRequest& request) {
      return metadata_of(catalog, path.target_of(request));
    });
  }
  router.add(Need::nothing, {"GET", "/", [](const HttpRequest&, const HttpResponder& responder) {
                               responder.respond(response_of(R"({"status":"alive"})"));
                             }});

  add_get("/v1/config", [](const CatalogView& catalog, const HttpRequest&) { return describe_config(catalog); });
  router.add(Need::administration_of_all_models,
             {"POST", "/v1/config/reload",
              [services](const HttpRequest&, const HttpResponder& responder) { reload(*services, responder); }});
}

}  // namespace portico::tfserving
