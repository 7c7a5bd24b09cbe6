#include "protocols/console/console.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/text.h"
#include "protocols/console/web_files.h"
#include "serving/model_report.h"

namespace portico::console {
namespace {

using transport::HttpRequest;
using transport::HttpResponder;
using transport::HttpResponse;

/// Only our own files run, only this server is called, and no string can become markup.
constexpr std::string_view security_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

auto file_response(std::string_view name) -> HttpResponse {
  const auto files = web_files();
  const auto file = std::ranges::find(files, name, &WebFile::name);
  if (file == files.end()) return transport::error_response(404, "the console has no file " + quote(name));
  return {.content_type = file->type,
          .headers = {{"Content-Security-Policy", std::string{security_policy}},
                      {"X-Content-Type-Options", "nosniff"},
                      {"Cache-Control", "no-cache"}},
          .body = ByteQueue{std::string{file->contents}}};
}

void send_page(const HttpRequest& /*request*/, const HttpResponder& responder) {
  HttpResponse response = file_response("index.html");
  response.headers.push_back({"Vary", "Accept"});
  responder.respond(std::move(response));
}

void send_file(const HttpRequest& request, const HttpResponder& responder) {
  responder.respond(file_response(request.captures[0]));
}

/// On a worker, since a thousand models would hold up an event loop.
void send_status(const ServingApi& api, HttpResponder responder) {
  const CatalogView catalog = api.catalog_for(responder.caller());
  api.workers.post([catalog, responder = std::move(responder)] {
    responder.respond({.body = ByteQueue{report_json(findings_in(catalog.statuses()))}});
  });
}

}  // namespace

void add_routes(transport::Router& router, const ServingApi& api) {
  router.add(Need::nothing, {.method = "GET", .pattern = "/", .handler = send_page, .only_if_accepts = "text/html"});
  router.add(Need::nothing, {"GET", "/console/{file}", send_file});
  const auto status = [api](const HttpRequest&, HttpResponder responder) { send_status(api, std::move(responder)); };
  router.add(Need::inference, {"GET", "/status", status});
}

}  // namespace portico::console
