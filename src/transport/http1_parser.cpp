#include "transport/http1_parser.h"

#include <format>
#include <utility>

#include <absl/strings/match.h>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include "base/text.h"
#include "transport/http_upload.h"

namespace portico::transport {

namespace http = boost::beast::http;
using boost::beast::error_code;
using boost::beast::string_view;

class Http1Parser::Beast final : public http::basic_parser<true> {
 public:
  Beast() {
    header_limit(max_header_size);
    body_limit(boost::none);  // The intake applies ours.
  }

  /// One step of parsing. False if it needs more bytes.
  auto consume(Bytes& rest) -> std::expected<bool, HttpResponse> {
    if (rest.empty()) return false;
    error_code error;
    consumed += take_up_to(rest, put(boost::asio::const_buffer{rest.data(), rest.size()}, error)).size();
    if (!error) return true;
    if (error == http::error::need_more && rest.size() <= max_header_size) return false;
    if (error == http::error::need_more || error == http::error::header_limit) {
      return std::unexpected{error_response(431, headers_too_large().message)};
    }
    return std::unexpected{error_response(400, std::format("malformed HTTP request: {}", error.message()))};
  }

  RequestHead head;
  std::size_t consumed = 0;
  int version = 0;
  Bytes chunk;

 protected:
  void on_request_impl(http::verb, string_view method, string_view target, int number, error_code&) override {
    head.method = method;
    head.target = target;
    version = number;
  }
  void on_field_impl(http::field, string_view name, string_view value, error_code&) override {
    head.headers.add(name, value);
  }
  auto on_chunk_body_impl(std::uint64_t, string_view body, error_code&) -> std::size_t override {
    chunk = as_bytes(body);
    return body.size();
  }

  void on_response_impl(int, string_view, int, error_code&) override {}
  void on_trailer_field_impl(http::field, string_view, string_view, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  auto on_body_impl(string_view, error_code&) -> std::size_t override { return 0; }
  void on_chunk_header_impl(std::uint64_t, string_view, error_code&) override {}
  void on_finish_impl(error_code&) override {}
};

Http1Parser::Http1Parser() { reset(); }
Http1Parser::~Http1Parser() = default;

void Http1Parser::reset() { beast_ = std::make_unique<Beast>(); }

auto Http1Parser::has_started() const -> bool { return beast_->got_some(); }

auto Http1Parser::consumed() const -> std::size_t { return beast_->consumed; }

auto Http1Parser::parse_head(Bytes& rest) -> Step<Head> {
  // Some clients end a body with a line break that its length does not count.
  while (!has_started() && !rest.empty() && (as_text(rest)[0] == '\r' || as_text(rest)[0] == '\n')) take_up_to(rest, 1);

  while (!beast_->is_header_done()) {
    PORTICO_ASSIGN(const bool progressed, beast_->consume(rest));
    if (!progressed) return std::nullopt;
  }

  // Guessing at any other framing would let one request hide inside another.
  if (const auto coding = beast_->head.headers.find("transfer-encoding");
      coding && !absl::EqualsIgnoreCase(*coding, "chunked")) {
    return std::unexpected{
        error_response(400, std::format("Transfer-Encoding is {}, expected chunked", quote(*coding)))};
  }
  return Head{.request = std::move(beast_->head),
              .content_length = beast_->chunked() ? std::nullopt : std::optional{beast_->content_length().value_or(0)},
              .keep_alive = beast_->keep_alive(),
              .is_version_1_0 = beast_->version == 10};
}

auto Http1Parser::parse_chunk(Bytes& rest) -> Step<Chunk> {
  PORTICO_ASSIGN(const bool progressed, beast_->consume(rest));
  if (!progressed) return std::nullopt;
  return Chunk{.data = std::exchange(beast_->chunk, {}), .ends_body = beast_->is_done()};
}

auto reason_phrase(int status) -> std::string_view { return http::obsolete_reason(static_cast<http::status>(status)); }

}  // namespace portico::transport
