#include "transport/http_upload.h"

#include <format>
#include <utility>

#include "base/text.h"
#include "transport/cors.h"

namespace portico::transport {
namespace {

/// The route, if the caller may use it.
auto admit(const RequestHead& head, const Services& services, Visit& visit)
    -> std::expected<Router::Match, HttpResponse> {
  const auto refuse = [](const Result<void>& checked) { return std::unexpected{error_response(checked.error())}; };
  if (const auto begun = visit.begin(head); !begun) return refuse(begun);
  if (services.protocols == Protocols::grpc) {
    return std::unexpected{error_response(404, "this port answers only gRPC; call the server's HTTP port")};
  }
  if (visit.is_from_allowed_origin() && is_preflight(head)) {
    return std::unexpected{answer_preflight(head.headers, services.cors)};
  }
  auto match = services.router.get().match(head.method, head.path(), head.headers.find("accept").value_or(""));
  const auto admitted =
      match ? visit.admit(head.headers, match->route->pattern, match->route->need) : visit.identify(head.headers);
  if (!admitted) return refuse(admitted);
  return match;
}

}  // namespace

HttpUpload::HttpUpload(RequestHead&& head, Router::Match match, Encoding encoding, const Services& services,
                       Visit& visit)
    : services_{&services},
      visit_{&visit},
      head_{std::move(head)},
      match_{std::move(match)},
      encoding_{encoding},
      body_{services, binary_offset()} {}

auto HttpUpload::begin(RequestHead head, std::optional<std::size_t> content_length, const Services& services,
                       Visit& visit) -> std::expected<HttpUpload, HttpResponse> {
  PORTICO_ASSIGN(Router::Match match, admit(head, services, visit));

  const auto declared = head.headers.find("content-encoding");
  const auto encoding = declared ? encoding_named(*declared) : Encoding::identity;
  if (!encoding) {
    auto refusal = error_response(
        415, std::format("Content-Encoding is {}, expected gzip, deflate or identity", quote(*declared)));
    refusal.headers.push_back({"Accept-Encoding", "gzip, deflate"});
    return std::unexpected{std::move(refusal)};
  }

  HttpUpload upload{std::move(head), std::move(match), *encoding, services, visit};
  if (content_length) {
    if (const auto room = upload.expect(*content_length); !room) return std::unexpected{error_response(room.error())};
  }
  return upload;
}

auto HttpUpload::expect(std::size_t size) -> Result<void> {
  constexpr std::size_t largest_read_unasked = 32UZ << 10;
  is_sized_ = true;
  PORTICO_TRY(visit_->count_received(size));
  PORTICO_TRY(body_.expect(size));
  const auto& check_room = match_.route->check_room;
  return size > largest_read_unasked && check_room ? check_room(match_.captures, visit_->caller()) : Result<void>{};
}

auto HttpUpload::append(Bytes part) -> Result<void> {
  if (!is_sized_) PORTICO_TRY(visit_->count_received(part.size()));
  return body_.append(part);
}

auto HttpUpload::binary_offset() const -> std::size_t {
  return head_.headers.find(match_.route->binary_offset_header).and_then(parse_number<std::size_t>).value_or(0);
}

void HttpUpload::dispatch(ReturnPath<HttpReceiver> path) && {
  if (encoding_ == Encoding::identity || body_.size() == 0) {
    call_handler(std::move(body_).take(), std::move(path));
    return;
  }
  Lane& workers = services_->workers;
  const HttpResponder responder{path, visit_->caller(), Encoding::identity};
  const std::string line{head_.path()};
  const Lane::Claim claim{line, body_.size(), path.gone()};
  const auto queued = workers.try_post(claim, [upload = std::move(*this), path = std::move(path)] mutable {
    if (path.gone().stop_requested()) return;
    auto body =
        decompress(std::move(upload.body_).take().bytes.view, Intake{*upload.services_, upload.binary_offset()});
    path.post([upload = std::move(upload), body = std::move(body), path](HttpReceiver&) mutable {
      upload.call_handler(std::move(body), std::move(path));
    });
  });
  if (!queued) responder.refuse(queued.error());
}

void HttpUpload::call_handler(Result<Payload> body, ReturnPath<HttpReceiver> path) {
  const Encoding accepted = head_.headers.find("accept-encoding").transform(preferred_encoding).value_or(Encoding{});
  HttpResponder responder{std::move(path), visit_->caller(), accepted};
  if (!body) {
    responder.respond(error_response(body.error()));
    return;
  }
  match_.route->handler({std::move(head_), std::move(match_.captures), *std::move(body)}, std::move(responder));
}

void keep_within(const ByteBudget& budget, HttpResponse& response) {
  if (const auto room = budget.check_reply(response.body.size()); !room) response = error_response(room.error());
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
