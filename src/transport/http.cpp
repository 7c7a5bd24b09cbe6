#include "transport/http.h"

#include <charconv>
#include <utility>

#include <absl/strings/str_split.h>

#include "base/text.h"

namespace portico::transport {

auto status_of(Errc code) -> int {
  // clang-format off
  switch (code) {
    case Errc::invalid_argument:  return 400;
    case Errc::unauthenticated:   return 401;
    case Errc::not_found:         return 404;
    case Errc::permission_denied: return 403;
    case Errc::too_large:         return 413;
    case Errc::cancelled:         return 499;
    case Errc::internal:          return 500;
    case Errc::unsupported:       return 501;
    case Errc::unavailable:       return 503;
    case Errc::deadline_exceeded: return 504;
  }
  // clang-format on
  std::unreachable();
}

auto cause_of(int status) -> std::optional<Errc> {
  if (status < 400) return std::nullopt;
  // clang-format off
  switch (status) {
    case 401:           return Errc::unauthenticated;
    case 403:           return Errc::permission_denied;
    case 404: case 405: return Errc::not_found;
    case 408: case 504: return Errc::deadline_exceeded;
    case 413: case 431: return Errc::too_large;
    case 499:           return Errc::cancelled;
    case 501:           return Errc::unsupported;
    case 503:           return Errc::unavailable;
    default:            return status < 500 ? Errc::invalid_argument : Errc::internal;
  }
  // clang-format on
}

auto percent_decode(std::string_view text) -> std::string {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = text[at];
    if (byte == '%' && at + 2 < text.size()) {
      const char* digits = &text[at + 1];
      if (unsigned char value = 0; std::from_chars(digits, digits + 2, value, 16).ptr == digits + 2) {
        byte = value;
        at += 2;
      }
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

auto RequestHead::query(std::string_view name) const -> std::optional<std::string> {
  const std::size_t mark = target.find('?');
  if (mark == std::string::npos) return std::nullopt;
  for (const std::string_view item : absl::StrSplit(std::string_view{target}.substr(mark + 1), '&')) {
    const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(item, absl::MaxSplits('=', 1));
    if (parts.first == name) return percent_decode(parts.second);
  }
  return std::nullopt;
}

auto error_response(int status, std::string_view message) -> HttpResponse {
  std::string json = R"({"error":)";
  append_json_string(json, as_utf8(message));
  json += '}';
  HttpResponse response{.status = status, .body = ByteQueue{std::move(json)}};
  if (status == 401) response.headers.push_back({"WWW-Authenticate", "Bearer"});
  if (status == 503) response.headers.push_back(retry_after());
  return response;
}

auto error_response(const Error& error) -> HttpResponse { return error_response(status_of(error.code), error.message); }

void HttpResponder::respond(HttpResponse response) const {
  // Binary tensors barely shrink, and some clients read errors without decompressing them.
  if (accepted_ != Encoding::identity && response.status == 200 && response.content_type != binary_type &&
      response.body.size() >= smallest_compressed) {
    response.body = compress(std::move(response.body), accepted_);
    response.headers.push_back({"Content-Encoding", std::string{name_of(accepted_)}});
  }
  path_.dispatch(
      [response = std::move(response)](HttpReceiver& receiver) mutable { receiver.on_response(std::move(response)); });
}

}  // namespace portico::transport
