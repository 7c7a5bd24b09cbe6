#include "client/connection.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <absl/strings/ascii.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/span_body.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <poll.h>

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

auto make_tls_context(const TlsFiles& files) -> Result<asio::ssl::context> {
  using Context = asio::ssl::context;
  Context context{Context::tls_client};
  context.set_verify_mode(Context::verify_peer);
  const auto load = [](const std::string& path, std::string_view content, auto read) -> Result<void> {
    try {
      read(path);
    } catch (const boost::system::system_error& error) {
      return invalid("cannot read {} as PEM from {}: {}", content, quote(path), error.code().message());
    }
    return {};
  };

  if (files.authorities) {
    PORTICO_TRY(load(*files.authorities, "authorities", [&](const auto& path) { context.load_verify_file(path); }));
  } else {
    context.set_default_verify_paths();
    context.add_verify_path("/etc/ssl/certs");  // The default paths are those of the machine that built OpenSSL.
  }
  if (files.key && !files.certificate) return invalid("--tls-client-key needs --tls-client-cert too");
  if (!files.certificate) return context;
  PORTICO_TRY(
      load(*files.certificate, "a certificate", [&](const auto& path) { context.use_certificate_chain_file(path); }));
  PORTICO_TRY(load(files.key.value_or(*files.certificate), "the certificate's key",
                   [&](const auto& path) { context.use_private_key_file(path, Context::pem); }));
  return context;
}

/// Has the handshake fail unless the server's certificate names `host`.
void expect_host(SSL* tls, const std::string& host) {
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host.c_str()) == 1) return;
  SSL_set1_host(tls, host.c_str());
  SSL_ctrl(tls, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, const_cast<char*>(host.c_str()));
}

auto remedy_for(beast::error_code error) -> std::string_view {
  if (error.category() != asio::error::get_ssl_category()) return {};
  const bool is_servers_alert = ERR_GET_REASON(static_cast<unsigned>(error.value())) > SSL_AD_REASON_OFFSET;
  return is_servers_alert ? "; if it asks for a certificate, give one that it trusts with --tls-client-cert"
                          : "; if that port has no TLS, use http://";
}

}  // namespace

class Connection::Socket {
 public:
  Socket(ModelUrl server, Options options) : server_{std::move(server)}, options_{std::move(options)} {
    absl::StripAsciiWhitespace(&options_.api_key);
  }

  auto exchange(HttpRequest request) -> Result<HttpReply> {
    if (!std::ranges::all_of(options_.api_key, absl::ascii_isgraph)) {
      return invalid("the API key holds a space or a character that no key can; give the key alone");
    }
    if (!is_connected()) PORTICO_TRY(connect());
    if (!options_.api_key.empty()) request.set(http::field::authorization, "Bearer " + options_.api_key);
    request.set(http::field::host, server_.authority());
    request.prepare_payload();
    return secure_ ? exchange(*secure_, request) : exchange(stream_, request);
  }

 private:
  /// A server may hang up on an idle connection, and that must not count against the next request.
  auto is_connected() -> bool {
    pollfd hang_up{.fd = stream_.socket().native_handle(), .events = POLLRDHUP};
    if (poll(&hang_up, 1, 0) > 0) stream_.close();
    return stream_.socket().is_open();
  }

  auto exchange(auto& channel, const HttpRequest& request) -> Result<HttpReply> {
    http::response_parser<http::string_body> parser;
    parser.body_limit(largest_reply);

    stream_.expires_after(options_.timeouts.answer);
    const auto sent = wait_for([&](auto done) { http::async_write(channel, request, done); });
    // A server that refuses a request may hang up before it is all sent, and its reply says why.
    auto error = sent;
    if (sent != beast::error::timeout) {
      error = wait_for([&](auto done) { http::async_read(channel, received_, parser, done); });
    }
    if (sent || error || !parser.keep_alive()) stream_.close();
    if (error) return failure("no HTTP reply from", error, options_.timeouts.answer);
    return to_reply(parser.release());
  }

  /// Beast applies time-outs only to asynchronous operations.
  auto wait_for(auto start) -> beast::error_code {
    beast::error_code outcome;
    start([&outcome](beast::error_code error, const auto&...) { outcome = error; });
    context_.restart();
    context_.run();
    return outcome;
  }

  auto connect() -> Result<void> {
    beast::error_code error;
    const auto addresses = tcp::resolver{context_}.resolve(server_.host, std::to_string(server_.port), error);
    stream_.expires_after(options_.timeouts.connect);
    if (!error) error = wait_for([&](auto done) { stream_.async_connect(addresses, done); });
    if (error) {
      stream_.close();
      return failure("cannot connect to", error, options_.timeouts.connect);
    }
    stream_.socket().set_option(tcp::no_delay{true});
    received_.clear();
    const Result<void> secured = server_.uses_tls ? shake_hands() : Result<void>{};
    if (!secured) stream_.close();
    return secured;
  }

  auto shake_hands() -> Result<void> {
    PORTICO_ASSIGN(asio::ssl::context context, make_tls_context(options_.tls));
    SSL* tls = secure_.emplace(stream_, context).native_handle();
    expect_host(tls, server_.host);
    const auto error = wait_for([&](auto done) { secure_->async_handshake(asio::ssl::stream_base::client, done); });
    if (!error) return {};
    const long verdict = SSL_get_verify_result(tls);
    if (verdict == X509_V_OK) return failure("no TLS handshake with", error, options_.timeouts.connect);
    return invalid(
        "the certificate of {} is not trusted: {}; check the URL's host, and name its authority with --tls-ca",
        server_.authority(), X509_verify_cert_error_string(verdict));
  }

  auto failure(std::string_view what, beast::error_code error, Duration limit) const -> Failure {
    if (error == beast::error::timeout) {
      return fail(Errc::deadline_exceeded, "{} {} within {} s", what, server_.authority(),
                  std::chrono::duration<double>{limit}.count());
    }
    return fail(Errc::unavailable, "{} {}: {}{}", what, server_.authority(), error.message(), remedy_for(error));
  }

  ModelUrl server_;
  Options options_;
  asio::io_context context_{1};
  beast::tcp_stream stream_{context_};
  std::optional<asio::ssl::stream<beast::tcp_stream&>> secure_;
  beast::flat_buffer received_;
};

Connection::Connection(const ModelUrl& server, Options options)
    : socket_{std::make_unique<Socket>(server, std::move(options))} {}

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
