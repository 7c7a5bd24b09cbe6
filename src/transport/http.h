#pragma once

// What an HTTP handler sees, the same over HTTP/1.1 and HTTP/2.

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_queue.h"
#include "base/caller.h"
#include "base/result.h"
#include "transport/compression.h"
#include "transport/headers.h"
#include "transport/payload.h"
#include "transport/return_path.h"

namespace portico::transport {

struct RequestHead {
  std::string method;
  std::string target;  ///< The path and query, as sent.
  Headers headers;

  auto path() const -> std::string_view { return std::string_view{target}.substr(0, target.find('?')); }

  /// The decoded value of a query parameter.
  auto query(std::string_view name) const -> std::optional<std::string>;
};

struct HttpRequest {
  RequestHead head;
  std::vector<std::string> captures;  ///< The decoded path segments that the route's `{...}` matched, in order.
  Payload body;
};

struct HeaderField {
  std::string_view name;  ///< A literal.
  std::string value;      ///< A client's text only if that is all printable ASCII.
};

inline constexpr std::string_view json_type = "application/json";
inline constexpr std::string_view binary_type = "application/octet-stream";

struct HttpResponse {
  int status = 200;
  std::string_view content_type = json_type;  ///< A literal.
  std::vector<HeaderField> headers;
  ByteQueue body;
};

auto status_of(Errc code) -> int;

/// The nearest to a status, if that is of a failure.
auto cause_of(int status) -> std::optional<Errc>;

/// Every 503 carries it.
inline auto retry_after() -> HeaderField { return {"Retry-After", "1"}; }

/// `{"error": message}`.
auto error_response(int status, std::string_view message) -> HttpResponse;
auto error_response(const Error& error) -> HttpResponse;

auto percent_decode(std::string_view text) -> std::string;

/// The connection's end of an `HttpResponder`.
class HttpReceiver {
 public:
  virtual ~HttpReceiver() = default;
  virtual void on_response(HttpResponse response) = 0;
};

/// Answers one request, exactly once, from any thread. The answer is dropped if the client has left.
class HttpResponder {
 public:
  HttpResponder(ReturnPath<HttpReceiver> path, Caller caller, Encoding accepted)
      : path_{std::move(path)}, caller_{std::move(caller)}, accepted_{accepted} {}

  auto caller() const -> const Caller& { return caller_; }
  auto loop() const -> Loop& { return path_.loop(); }
  auto cancellation() const -> const std::stop_token& { return path_.gone(); }

  /// Compresses text on the calling thread, if the client asked for that.
  void respond(HttpResponse response) const;
  void refuse(const Error& error) const { respond(error_response(error)); }

 private:
  ReturnPath<HttpReceiver> path_;
  Caller caller_;
  Encoding accepted_;
};

}  // namespace portico::transport
