#include "transport/router.h"

#include <format>
#include <optional>
#include <utility>

#include "base/text.h"

namespace portico::transport {
namespace {

/// The pattern that every path fits.
constexpr std::string_view any_path = "*";

/// Removes "/segment" from the front, and returns the segment.
auto take_segment(std::string_view& rest) -> std::string_view {
  const std::string_view segment = rest.substr(1, rest.find('/', 1) - 1);
  rest.remove_prefix(1 + segment.size());
  return segment;
}

auto capture(std::string_view pattern, std::string_view path) -> std::optional<std::vector<std::string>> {
  std::vector<std::string> captures;
  if (pattern == any_path) return captures;
  while (!pattern.empty() && path.starts_with('/')) {
    const std::string_view wanted = take_segment(pattern);
    const std::string_view segment = take_segment(path);
    if (wanted.starts_with('{') && !segment.empty()) {
      captures.push_back(percent_decode(segment));
    } else if (segment != wanted) {
      return std::nullopt;
    }
  }
  if (!pattern.empty() || !(path.empty() || path == "/")) return std::nullopt;
  return captures;
}

}  // namespace

void Router::add_grpc(const std::string& path, GrpcHandler handler) {
  add_grpc(Need::administration_of_all_models, path, std::move(handler));
}

void Router::add_grpc(Need need, const std::string& path, GrpcHandler handler) {
  methods_.emplace(path, GrpcMethod{path, std::move(handler), need});
}

auto Router::match(std::string_view method, std::string_view path, std::string_view accept) const
    -> std::expected<Match, HttpResponse> {
  const std::string_view wanted = method == "HEAD" ? "GET" : method;
  for (const HttpRoute& route : routes_) {
    if (route.method != wanted || !accept.contains(route.only_if_accepts)) continue;
    if (auto captures = capture(route.pattern, path)) return Match{&route, *std::move(captures)};
  }

  std::string allowed;
  for (const HttpRoute& route : routes_) {
    if (route.pattern != any_path && route.only_if_accepts.empty() && capture(route.pattern, path))
      allowed += (allowed.empty() ? "" : ", ") + route.method;
  }
  if (allowed.empty()) return std::unexpected{error_response(404, std::format("there is no route {}", quote(path)))};
  auto refusal = error_response(405, std::format("{} takes {}, not {}", quote(path), allowed, quote(method)));
  refusal.headers.push_back({"Allow", std::move(allowed)});
  return std::unexpected{std::move(refusal)};
}

auto Router::find_grpc(std::string_view path) const -> const GrpcMethod* {
  const auto method = methods_.find(path);
  return method == methods_.end() ? nullptr : &method->second;
}

auto Router::grpc_services() const -> std::vector<std::string> {
  std::vector<std::string> services;
  for (const auto& method : methods_) {
    std::string_view path = method.first;
    const std::string_view service = take_segment(path);
    if (services.empty() || services.back() != service) services.emplace_back(service);
  }
  return services;
}

}  // namespace portico::transport
