#include "client/connection.h"

#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/span_body.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "base/text.h"

namespace portico::client {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::ip::tcp;

using HttpRequest = http::request<http::span_body<const char>>;

constexpr std::string_view json_size_header = "Inference-Header-Content-Length";
constexpr std::size_t largest_reply = 4UZ << 30;

auto to_reply(http::response<http::string_body> response) -> Result<HttpReply> {
  const std::string_view declared = response[json_size_header];
  const std::size_t size = response.body().size();
  const auto json_size = declared.empty() ? size : parse_number<std::size_t>(declared);
  if (!json_size || *json_size > size) {
    return fail(Errc::internal, "the reply's {} is {}, but it has {} bytes", json_size_header, quote(declared), size);
  }
  return HttpReply{response.result_int(), {std::move(response.body()), *json_size}};
}

}  // namespace

class Connection::Socket {
 public:
  Socket(ModelUrl server, Timeouts timeouts) : server_{std::move(server)}, timeouts_{timeouts} {}

  auto exchange(HttpRequest request) -> Result<HttpReply> {
    if (!stream_.socket().is_open()) PORTICO_TRY(connect());
    request.set(http::field::host, server_.authority());
    request.prepare_payload();
    http::response_parser<http::string_body> parser;
    parser.body_limit(largest_reply);

    stream_.expires_after(timeouts_.answer);
    const auto sent = wait_for([&](auto done) { http::async_write(stream_, request, done); });
    // A server that refuses a request may hang up before it is all sent, and its reply says why.
    auto error = sent;
    if (sent != beast::error::timeout) {
      error = wait_for([&](auto done) { http::async_read(stream_, received_, parser, done); });
    }
    if (sent || error || !parser.keep_alive()) stream_.close();
    if (error) return failure("no HTTP reply from", error, timeouts_.answer);
    return to_reply(parser.release());
  }

 private:
  /// Beast applies time-outs only to asynchronous operations.
  auto wait_for(auto start) -> beast::error_code {
    beast::error_code outcome;
    start([&outcome](beast::error_code error, const auto&) { outcome = error; });
    context_.restart();
    context_.run();
    return outcome;
  }

  auto connect() -> Result<void> {
    beast::error_code error;
    const auto addresses = tcp::resolver{context_}.resolve(server_.host, std::to_string(server_.port), error);
    stream_.expires_after(timeouts_.connect);
    if (!error) error = wait_for([&](auto done) { stream_.async_connect(addresses, done); });
    if (error) {
      stream_.close();
      return failure("cannot connect to", error, timeouts_.connect);
    }
    stream_.socket().set_option(tcp::no_delay{true});
    received_.clear();
    return {};
  }

  auto failure(std::string_view what, beast::error_code error, Duration limit) const -> Failure {
    if (error == beast::error::timeout) {
      return fail(Errc::deadline_exceeded, "{} {} within {} s", what, server_.authority(),
                  std::chrono::duration<double>{limit}.count());
    }
    return fail(Errc::unavailable, "{} {}: {}", what, server_.authority(), error.message());
  }

  ModelUrl server_;
  Timeouts timeouts_;
  asio::io_context context_{1};
  beast::tcp_stream stream_{context_};
  beast::flat_buffer received_;
};

Connection::Connection(const ModelUrl& server, Timeouts timeouts)
    : socket_{std::make_unique<Socket>(server, timeouts)} {}

Connection::~Connection() = default;

auto Connection::get(std::string_view target) -> Result<HttpReply> {
  return socket_->exchange({http::verb::get, target, 11});
}

auto Connection::post(std::string_view target, const Body& body) -> Result<HttpReply> {
  HttpRequest request{http::verb::post, target, 11};
  request.body() = {body.bytes.data(), body.bytes.size()};
  const bool is_binary = !body.binary().empty();
  request.set(http::field::content_type, is_binary ? "application/octet-stream" : "application/json");
  if (is_binary) request.set(json_size_header, std::to_string(body.json_size));
  return socket_->exchange(std::move(request));
}

}  // namespace portico::client
