#pragma once

#include <cstddef>
#include <expected>
#include <optional>

#include "transport/http.h"
#include "transport/intake.h"
#include "transport/router.h"
#include "transport/services.h"
#include "transport/visit.h"

namespace portico::transport {

/// An HTTP request between the arrival of its head and the call of its handler, under either version of HTTP.
class HttpUpload {
 public:
  /// Begins the visit. Gives the response to send if the head alone settles the request.
  static auto begin(RequestHead head, std::optional<std::size_t> content_length, const Services& services, Visit& visit)
      -> std::expected<HttpUpload, HttpResponse>;

  /// Takes the next part of the body.
  auto append(Bytes part) -> Result<void>;

  auto body() -> Intake& { return body_; }
  auto size() const -> std::size_t { return body_.size(); }
  auto bytes_due() const -> std::size_t { return body_.missing(); }

  /// Calls the handler, once the body is whole. A compressed body goes by way of a worker.
  void dispatch(ReturnPath<HttpReceiver> path) &&;

 private:
  HttpUpload(RequestHead&& head, Router::Match match, Encoding encoding, const Services& services, Visit& visit);

  auto expect(std::size_t size) -> Result<void>;
  auto binary_offset() const -> std::size_t;
  void call_handler(Result<Payload> body, ReturnPath<HttpReceiver> path);

  const Services* services_;
  Visit* visit_;  // Valid whenever the client is still there.
  bool is_sized_ = false;
  RequestHead head_;
  Router::Match match_;
  Encoding encoding_;
  Intake body_;
};

/// Turns the response into a refusal if there is no room to keep it until it is read.
void keep_within(const ByteBudget& budget, HttpResponse& response);

auto headers_too_large() -> Error;
auto went_silent(const Limits& limits) -> Error;

}  // namespace portico::transport
