#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "base/text.h"
#include "protocols/tfserving/tfserving.h"

namespace portico::tfserving {
namespace {

namespace json = boost::json;
using transport::HttpRequest;
using transport::HttpResponder;
using transport::HttpResponse;

constexpr int precondition_failed = 412;

/// A version that failed stays LOADING, since it is tried again when its files change.
auto state_name(VersionState state) -> std::string_view {
  // clang-format off
  switch (state) {
    case VersionState::loading:
    case VersionState::failed:    return "LOADING";
    case VersionState::serving:   return "AVAILABLE";
    case VersionState::unloading: return "UNLOADING";
    case VersionState::unloaded:  return "END";
  }
  // clang-format on
  std::unreachable();
}

auto describe_version(std::int64_t number, const VersionStatus& version) -> json::object {
  json::object status{{"error_code", "OK"}, {"error_message", "OK"}};
  if (version.error && version.state != VersionState::serving) {
    status = {{"error_code", version.error->code == Errc::unsupported ? "FAILED_PRECONDITION" : "UNKNOWN"},
              {"error_message", as_utf8(version.error->message)}};
  }
  return {{"version", std::to_string(number)}, {"state", state_name(version.state)}, {"status", std::move(status)}};
}

auto describe_models(const Catalog& catalog) -> HttpResponse {
  json::object models;
  for (const auto& [name, model] : catalog.statuses()) {
    json::array versions;
    for (const auto& [number, version] : model.versions) versions.push_back(describe_version(number, version));
    // Only a version can carry a reason.
    if (versions.empty() && model.error) {
      versions.push_back(describe_version(1, {.state = VersionState::failed, .error = model.error}));
    }
    models[as_utf8(name)].emplace_object()["model_version_status"] = std::move(versions);
  }
  return {.body = ByteQueue{json::serialize(models)}};
}

/// A model that is refused as unsupported would otherwise fail every reload. Failures that are no model's come first.
auto fault_in(const Result<void>& outcome, const Catalog& catalog) -> std::optional<Error> {
  if (outcome) return std::nullopt;
  std::optional<Error> fault;
  if (outcome.error().code != Errc::unsupported) fault = outcome.error();
  for (const auto& [name, model] : catalog.statuses()) {
    const auto problem = model.problem();
    if (!problem || problem->code == Errc::unsupported) continue;
    if (!fault || fault == problem) return about_model(name, *problem);
  }
  return fault;
}

void reload(const ServingApi& api, const HttpResponder& responder) {
  if (!api.permissions.reload) {
    responder.respond(transport::error_response(api.permissions.reload.error()));
    return;
  }
  api.control.reload([&catalog = api.catalog, responder](const Result<void>& outcome) {
    const auto fault = fault_in(outcome, catalog);
    responder.respond(fault ? transport::error_response(precondition_failed, fault->message)
                            : describe_models(catalog));
  });
}

}  // namespace

void add_routes(transport::Router& router, const ServingApi& api) {
  router.add({"GET", "/v1/config", [api](const HttpRequest&, const HttpResponder& responder) {
                responder.respond(describe_models(api.catalog));
              }});
  router.add({"POST", "/v1/config/reload",
              [api](const HttpRequest&, const HttpResponder& responder) { reload(api, responder); }});
}

}  // namespace portico::tfserving
