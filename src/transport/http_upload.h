#pragma once

#include <cstddef>
#include <expected>
#include <optional>

#include "transport/http.h"
#include "transport/intake.h"
#include "transport/router.h"
#include "transport/services.h"

namespace portico::transport {

/// An HTTP request between the arrival of its head and the call of its handler, under either version of HTTP.
class HttpUpload {
 public:
  /// Gives the refusal to send if the head alone rules the request out.
  static auto begin(RequestHead head, std::optional<std::size_t> content_length, const Services& services)
      -> std::expected<HttpUpload, HttpResponse>;

  auto body() -> Intake& { return body_; }
  auto bytes_due() const -> std::size_t { return body_.missing(); }

  /// Calls the handler, once the body is whole. A compressed body goes by way of a worker.
  void dispatch(ReturnPath<HttpReceiver> path) &&;

 private:
  HttpUpload(RequestHead&& head, Router::Match match, Encoding encoding, const Services& services);

  auto binary_offset() const -> std::size_t;
  void call_handler(Result<Payload> body, ReturnPath<HttpReceiver> path);

  const Services* services_;
  RequestHead head_;
  Router::Match match_;
  Encoding encoding_;
  Intake body_;
};

auto headers_too_large() -> Error;
auto went_silent(const Limits& limits) -> Error;

}  // namespace portico::transport
