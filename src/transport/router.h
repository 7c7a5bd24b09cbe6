#pragma once

#include <expected>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/grant.h"
#include "transport/grpc_call.h"
#include "transport/http.h"

namespace portico::transport {

// Handlers are called on an event loop, so they must hand anything slow to a worker.
using HttpHandler = std::function<void(HttpRequest, HttpResponder)>;
using GrpcUnaryHandler = std::function<void(Payload, GrpcCall)>;
using GrpcStreamHandler = std::function<std::unique_ptr<GrpcReader>(const Headers& metadata, GrpcCall)>;
using GrpcHandler = std::variant<GrpcUnaryHandler, GrpcStreamHandler>;

struct HttpRoute {
  std::string method;
  std::string pattern;  ///< Such as "/models/{name}". A segment in braces matches any one segment.
  HttpHandler handler;

  /// A header that gives the offset in the body where binary data starts. That byte is aligned.
  std::string_view binary_offset_header;

  /// A media type. If there is one, the route fits only a request whose Accept header names it.
  std::string_view only_if_accepts;

  /// Asked before a large body is read, so that a request for which there is no room costs little to refuse.
  std::function<Result<void>(std::span<const std::string> captures, const Caller&)> check_room;

  Need need = Need::administration_of_all_models;
};

struct GrpcMethod {
  std::string path;  ///< "/package.Service/Method".
  GrpcHandler handler;
  Need need;
};

/// The table of everything that a server answers. Fill it before serving; it is only read afterwards.
/// A route that does not say what it needs is closed to all but the strongest keys.
class Router {
 public:
  struct Match {
    const HttpRoute* route;
    std::vector<std::string> captures;
  };

  void add(HttpRoute route) { routes_.push_back(std::move(route)); }
  void add(Need need, HttpRoute route) { routes_.emplace_back(std::move(route)).need = need; }

  void add_grpc(const std::string& path, GrpcHandler handler);
  void add_grpc(Need need, const std::string& path, GrpcHandler handler);

  /// The first route that fits, or the 404 or 405 to send. GET routes answer HEAD, and a last slash is ignored.
  auto match(std::string_view method, std::string_view path, std::string_view accept = {}) const
      -> std::expected<Match, HttpResponse>;

  auto find_grpc(std::string_view path) const -> const GrpcMethod*;

  auto routes() const -> const std::vector<HttpRoute>& { return routes_; }
  auto grpc_methods() const -> const std::map<std::string, GrpcMethod, std::less<>>& { return methods_; }

  /// The full names of the gRPC services, sorted.
  auto grpc_services() const -> std::vector<std::string>;

 private:
  std::vector<HttpRoute> routes_;
  std::map<std::string, GrpcMethod, std::less<>> methods_;
};

}  // namespace portico::transport
