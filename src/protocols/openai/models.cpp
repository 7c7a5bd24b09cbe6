#include "protocols/openai/models.h"

#include <string>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/text.h"
#include "protocols/openai/errors.h"

namespace portico::openai {
namespace {

using transport::HttpRequest;
using transport::HttpResponder;

auto as_json(std::string_view name) -> std::string {
  std::string text;
  append_json_string(text, as_utf8(name));
  return text;
}

/// Typed clients insist on "created", although a model's file does not tell it.
auto describe_model(std::string_view name) -> std::string {
  return absl::StrCat(R"({"id":)", as_json(name), R"(,"object":"model","created":0,"owned_by":"portico"})");
}

/// OpenAI's clients read "data", and those of KServe's v1 protocol read "models".
auto list_models(const ModelStatuses& statuses) -> std::string {
  std::string serving;
  std::string names;
  for (const auto& [name, status] : statuses) {
    if (status.default_version) absl::StrAppend(&serving, serving.empty() ? "" : ",", describe_model(name));
    absl::StrAppend(&names, names.empty() ? "" : ",", as_json(name));
  }
  return absl::StrCat(R"({"object":"list","data":[)", serving, R"(],"models":[)", names, "]}");
}

}  // namespace

auto find_model(const CatalogView& catalog, std::string_view name) -> Result<ModelHandle> {
  const std::size_t slash = name.rfind('/');
  const bool is_hub_name = slash != std::string_view::npos && !catalog.status_of(name);
  return catalog.find(is_hub_name ? name.substr(slash + 1) : name, "");
}

void add_model_routes(transport::Router& router, const ServingApi& api) {
  const auto list = [api](const HttpRequest&, const HttpResponder& responder) {
    responder.respond({.body = ByteQueue{list_models(api.catalog_for(responder.caller()).statuses())}});
  };
  const auto retrieve = [api](const HttpRequest& request, const HttpResponder& responder) {
    const auto model = find_model(api.catalog_for(responder.caller()), absl::StrJoin(request.captures, "/"));
    responder.respond(model ? transport::HttpResponse{.body = ByteQueue{describe_model((*model)->spec.name)}}
                            : error_reply(model.error()));
  };
  for (const char* path : {"/v1/models", "/v3/models"}) router.add(Need::inference, {"GET", path, list});
  for (const char* path : {"/v3/models/{name}", "/v3/models/{organisation}/{name}"}) {
    router.add(Need::inference, {"GET", path, retrieve});
  }
}

}  // namespace portico::openai
