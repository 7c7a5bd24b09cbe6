#include <algorithm>
#include <ranges>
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
auto status_of(const Services& services, const Target& target) -> Result<std::string> {
  PORTICO_ASSIGN(const auto status, describe_target(services, target));
  const bool is_ready = std::ranges::contains(status.model_version_status(), wire::ModelVersionStatus::AVAILABLE,
                                              &wire::ModelVersionStatus::state);
  return absl::StrCat(R"({"name":)", as_json(target.name), R"(,"ready":)", is_ready ? "true," : "false,",
                      as_json(status).substr(1));
}

/// TensorFlow Serving spells the keys one way and OVMS the other, so both are there.
auto metadata_of(const Services& services, const Target& target) -> Result<std::string> {
  PORTICO_ASSIGN(const ModelHandle model, find_model(services.catalog, target));
  wire::ModelSpec spec;
  identify(*model, "", spec);
  const wire::SignatureDefMap signatures = describe_signatures(*model);
  return absl::StrCat(R"({"model_spec":)", as_json(spec), R"(,"modelSpec":)", as_json(spec, Keys::camel_case),
                      R"(,"metadata":{"signature_def":)", absl::StripSuffix(as_json(signatures), "}"), ",",
                      as_json(signatures, Keys::camel_case).substr(1), "}}");
}

auto list_models(const Catalog& catalog) -> std::string {
  std::string names;
  for (const ModelStatuses statuses = catalog.statuses(); const std::string& name : std::views::keys(statuses)) {
    absl::StrAppend(&names, names.empty() ? "" : ",", as_json(name));
  }
  return absl::StrCat(R"({"models":[)", names, "]}");
}

/// OVMS's view of all models.
auto describe_config(const Catalog& catalog) -> std::string {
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
  services.control.reload([&catalog = services.catalog, responder](const Result<void>& outcome) {
    const auto fault = fault_of_reload(outcome, catalog);
    responder.respond(fault ? error_response(precondition_failed, fault->message)
                            : response_of(describe_config(catalog)));
  });
}

}  // namespace

void add_rest_calls(transport::Router& router, const SharedServices& services) {
  const auto add_get = [&](std::string pattern, std::function<Result<std::string>(const HttpRequest&)> answer) {
    router.add({"GET", std::move(pattern),
                [answer = std::move(answer)](const HttpRequest& request, const HttpResponder& responder) {
                  responder.respond(response_of(answer(request)));
                }});
  };
  for (const ModelPath& path : model_paths) {
    add_get(std::string{path.pattern},
            [services, path](const HttpRequest& request) { return status_of(*services, path.target_of(request)); });
    add_get(absl::StrCat(path.pattern, "/metadata"),
            [services, path](const HttpRequest& request) { return metadata_of(*services, path.target_of(request)); });
  }
  add_get("/", [](const HttpRequest&) { return std::string{R"({"status":"alive"})"}; });
  add_get("/v1/models", [services](const HttpRequest&) { return list_models(services->catalog); });
  add_get("/v1/config", [services](const HttpRequest&) { return describe_config(services->catalog); });
  router.add({"POST", "/v1/config/reload",
              [services](const HttpRequest&, const HttpResponder& responder) { reload(*services, responder); }});
}

}  // namespace portico::tfserving
