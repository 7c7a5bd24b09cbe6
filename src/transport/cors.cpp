#include "transport/cors.h"

#include <algorithm>
#include <array>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/text.h"

namespace portico::transport {
namespace {

using Halves = std::pair<std::string_view, std::string_view>;

constexpr std::string_view any_origin = "*";

auto scheme_and_authority(std::string_view origin) -> Halves {
  return absl::StrSplit(origin, absl::MaxSplits("://", 1));
}

auto authority_of(const Headers& headers) -> std::string_view {
  return headers.find("host").or_else([&] { return headers.find(":authority"); }).value_or("");
}

/// The entry that allows `origin`, or nothing.
auto find_allowed(const CorsSettings& cors, std::string_view origin) -> std::string_view {
  const auto allows = [&](const std::string& entry) { return entry == any_origin || entry == origin; };
  const auto entry = std::ranges::find_if(cors.origins, allows);
  return entry == cors.origins.end() ? std::string_view{} : *entry;
}

auto is_same_origin(std::string_view origin, const Headers& headers) -> bool {
  // The browser's own verdict holds behind any proxy, but is sent only to HTTPS addresses and localhost.
  if (const auto site = headers.find("sec-fetch-site")) return site == "same-origin" || site == "none";
  const std::string_view authority = scheme_and_authority(origin).second;
  return !authority.empty() && (absl::EqualsIgnoreCase(authority, authority_of(headers)) ||
                                absl::EqualsIgnoreCase(authority, headers.find("x-forwarded-host").value_or("")));
}

/// Over HTTPS, a certificate has already vouched for the server's name.
auto comes_from_plain_http_page(const Headers& headers) -> bool {
  if (const auto origin = headers.find("origin")) return origin->starts_with("http://");
  // A page's GET to its own origin names none.
  return headers.find("accept-language") && !headers.find("sec-fetch-site") &&
         headers.find("user-agent").value_or("").starts_with("Mozilla/");
}

/// Whether a stranger could own the name.
auto is_public_name(std::string_view host) -> bool {
  constexpr std::array private_zones{".localhost", ".local", ".internal", ".home.arpa"};
  const bool is_address = host.starts_with('[') || host.find_first_not_of("0123456789.") == std::string_view::npos;
  return !is_address && host.contains('.') &&
         std::ranges::none_of(private_zones, [&](const char* zone) { return absl::EndsWithIgnoreCase(host, zone); });
}

/// A page can forge a proxy's headers, but must name the port that it connects to.
auto came_through_proxy(const Headers& headers, std::string_view named_port, std::uint16_t port) -> bool {
  constexpr std::array marks{"x-forwarded-for", "x-forwarded-host", "x-real-ip", "forwarded", "via"};
  return parse_number<std::uint16_t>(named_port).value_or(80) != port &&
         std::ranges::any_of(marks, [&](const char* mark) { return headers.find(mark).has_value(); });
}

}  // namespace

auto parse_origin(std::string_view text) -> Result<std::string> {
  std::string origin = absl::AsciiStrToLower(absl::StripSuffix(absl::StripAsciiWhitespace(text), "/"));
  if (origin == any_origin) return origin;
  const auto [scheme, authority] = scheme_and_authority(origin);
  if (scheme.empty() || authority.empty() || origin.find_first_of("?#@* ") != std::string::npos ||
      authority.contains('/') || !std::ranges::all_of(origin, absl::ascii_isgraph)) {
    return invalid("{} is not an origin; expected '*', or a scheme and a host such as https://app.example.com:8443",
                   quote(text));
  }
  if (scheme == "http") return std::string{absl::StripSuffix(origin, ":80")};
  if (scheme == "https") return std::string{absl::StripSuffix(origin, ":443")};
  return origin;
}

auto check_origin(const Headers& headers, const CorsSettings& cors) -> Result<std::string_view> {
  const auto origin = headers.find("origin");
  if (!origin) return {};
  const std::string_view allowed = find_allowed(cors, *origin);
  if (!allowed.empty() || !cors.refuses_others || is_same_origin(*origin, headers)) return allowed;
  return fail(Errc::permission_denied,
              "web pages of {} may not use this server; to allow them, give that origin to --cors-origin",
              quote(*origin));
}

auto check_not_rebound(const Headers& headers, const CorsSettings& cors, std::uint16_t port) -> Result<void> {
  // Only a proxy brings a browser to a Unix socket.
  if (!cors.refuses_others || port == 0 || !comes_from_plain_http_page(headers)) return {};
  const std::string_view authority = authority_of(headers);
  const Halves host = absl::StrSplit(authority, absl::MaxSplits(':', 1));
  if (!is_public_name(host.first) || came_through_proxy(headers, host.second, port)) return {};

  const std::string origin = absl::StrCat("http://", authority);
  if (!find_allowed(cors, headers.find("origin").value_or(origin)).empty()) return {};
  return fail(Errc::permission_denied,
              "a browser reached this server as {}, a name that anyone could point here; use its IP address, or start "
              "it with --api-keys-file, or give that origin to --cors-origin",
              quote(origin));
}

auto is_preflight(const RequestHead& head) -> bool {
  return head.method == "OPTIONS" && head.headers.find("access-control-request-method");
}

auto answer_preflight(const Headers& headers, const CorsSettings& cors) -> HttpResponse {
  HttpResponse response{.content_type = "text/plain", .headers = {{"Access-Control-Max-Age", "600"}}};
  const auto allow = [&](std::string_view name, const std::string& configured, std::string_view asked_in) {
    // Browsers do not take "*" to cover Authorization.
    const std::string_view value =
        configured.empty() || configured == "*" ? headers.find(asked_in).value_or("") : configured;
    if (!value.empty() && std::ranges::all_of(value, absl::ascii_isprint)) {
      response.headers.push_back({name, std::string{value}});
    }
  };
  allow("Access-Control-Allow-Methods", cors.methods, "access-control-request-method");
  allow("Access-Control-Allow-Headers", cors.headers, "access-control-request-headers");
  return response;
}

void share_with(std::string_view origin, const CorsSettings& cors, HttpResponse& response) {
  std::string exposed;
  for (const HeaderField& field : response.headers) {
    if (!field.name.starts_with("Access-Control-")) absl::StrAppend(&exposed, exposed.empty() ? "" : ", ", field.name);
  }
  response.headers.push_back({"Access-Control-Allow-Origin", std::string{origin}});
  if (!exposed.empty()) response.headers.push_back({"Access-Control-Expose-Headers", std::move(exposed)});
  if (cors.allows_credentials) response.headers.push_back({"Access-Control-Allow-Credentials", "true"});
}

}  // namespace portico::transport
