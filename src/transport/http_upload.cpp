#include "transport/http_upload.h"

#include <format>
#include <utility>

#include "base/text.h"

namespace portico::transport {

HttpUpload::HttpUpload(RequestHead&& head, Router::Match match, Encoding encoding, const Services& services)
    : services_{&services},
      head_{std::move(head)},
      match_{std::move(match)},
      encoding_{encoding},
      body_{services, binary_offset()} {}

auto HttpUpload::begin(RequestHead head, std::optional<std::size_t> content_length, const Services& services)
    -> std::expected<HttpUpload, HttpResponse> {
  if (services.protocols == Protocols::grpc) {
    return std::unexpected{error_response(404, "this port answers only gRPC; call the server's HTTP port")};
  }
  auto match = services.router.match(head.method, head.path());
  if (!match) return std::unexpected{std::move(match).error()};

  const auto declared = head.headers.find("content-encoding");
  const auto encoding = declared ? encoding_named(*declared) : Encoding::identity;
  if (!encoding) {
    auto refusal = error_response(
        415, std::format("Content-Encoding is {}, expected gzip, deflate or identity", quote(*declared)));
    refusal.headers.push_back({"Accept-Encoding", "gzip, deflate"});
    return std::unexpected{std::move(refusal)};
  }

  HttpUpload upload{std::move(head), *std::move(match), *encoding, services};
  if (content_length) {
    if (auto room = upload.body_.expect(*content_length); !room) return std::unexpected{error_response(room.error())};
  }
  return upload;
}

auto HttpUpload::binary_offset() const -> std::size_t {
  return head_.headers.find(match_.route->binary_offset_header).and_then(parse_number<std::size_t>).value_or(0);
}

void HttpUpload::dispatch(ReturnPath<HttpReceiver> path) && {
  if (encoding_ == Encoding::identity || body_.size() == 0) {
    call_handler(std::move(body_).take(), std::move(path));
    return;
  }
  Executor& workers = services_->workers;
  workers.post([upload = std::move(*this), path = std::move(path)] mutable {
    if (path.gone().stop_requested()) return;
    const Payload compressed = std::move(upload.body_).take();
    auto body = decompress(compressed.bytes.view, Intake{*upload.services_, upload.binary_offset()});
    path.post([upload = std::move(upload), body = std::move(body), path](HttpReceiver&) mutable {
      upload.call_handler(std::move(body), std::move(path));
    });
  });
}

void HttpUpload::call_handler(Result<Payload> body, ReturnPath<HttpReceiver> path) {
  const Encoding accepted = head_.headers.find("accept-encoding").transform(preferred_encoding).value_or(Encoding{});
  HttpResponder responder{std::move(path), accepted};
  if (!body) {
    responder.respond(error_response(body.error()));
    return;
  }
  match_.route->handler({std::move(head_), std::move(match_.captures), *std::move(body)}, std::move(responder));
}

auto headers_too_large() -> Error {
  return fail(Errc::too_large, "the headers exceed the limit of {}", describe_size(max_header_size)).error();
}

auto went_silent(const Limits& limits) -> Error {
  return fail(Errc::deadline_exceeded, "nothing came for {} in the middle of the request (--read-timeout)",
              std::chrono::duration<double>{limits.read_timeout})
      .error();
}

}  // namespace portico::transport
