#include "client/client.h"

#include <format>
#include <utility>

#include "base/text.h"

namespace portico::client {
namespace {

auto code_of(unsigned status) -> Errc {
  switch (status) {
    case 400:
      return Errc::invalid_argument;
    case 401:
    case 403:
      return Errc::permission_denied;
    case 404:
      return Errc::not_found;
    case 413:
      return Errc::too_large;
    case 503:
      return Errc::unavailable;
    default:
      return Errc::internal;
  }
}

auto body_of(HttpReply reply) -> Result<Body> {
  if (reply.status == 200) return std::move(reply.body);
  if (auto message = decode_error(reply.body.json())) return Failure{Error{code_of(reply.status), *std::move(message)}};
  return fail(code_of(reply.status), "the server answered with status {}: {}", reply.status, quote(reply.body.bytes));
}

}  // namespace

auto Client::metadata() -> Result<ModelMetadata> {
  PORTICO_ASSIGN(const Body body, connection_.get(path_).and_then(body_of));
  return decode_metadata(body.json());
}

auto Client::infer(const Body& request, const std::optional<Top>& top) -> Result<Body> {
  std::string target = path_ + "/infer";
  if (top) target += std::format("?top={}", top->count);
  if (top && top->output) target += "&output=" + url_encode(*top->output);
  return connection_.post(target, request).and_then(body_of);
}

}  // namespace portico::client
