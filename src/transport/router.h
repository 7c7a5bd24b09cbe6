#pragma once

#include <expected>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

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
};

/// The table of everything that a server answers. Fill it before serving; it is only read afterwards.
class Router {
 public:
  struct Match {
    const HttpRoute* route;
    std::vector<std::string> captures;
  };

  void add(HttpRoute route) { routes_.push_back(std::move(route)); }

  /// `path` is "/package.Service/Method".
  void add_grpc(std::string path, GrpcHandler handler) { methods_.emplace(std::move(path), std::move(handler)); }

  /// The first route that fits, or the 404 or 405 to send. GET routes answer HEAD, and a last slash is ignored.
  auto match(std::string_view method, std::string_view path) const -> std::expected<Match, HttpResponse>;

  auto find_grpc(std::string_view path) const -> const GrpcHandler*;

  /// The full names of the gRPC services, sorted.
  auto grpc_services() const -> std::vector<std::string>;

 private:
  std::vector<HttpRoute> routes_;
  std::map<std::string, GrpcHandler, std::less<>> methods_;
};

}  // namespace portico::transport
