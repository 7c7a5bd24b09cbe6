#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string_view>
#include <vector>

#include "base/byte_budget.h"
#include "transport/http.h"
#include "transport/session.h"

struct nghttp2_session;

namespace portico::transport {

/// What a stream carries: one HTTP request and its response, or one gRPC call.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual void start(RequestHead head) = 0;

  /// The exchange must `grant` these bytes back, or the client's window stays that much smaller.
  virtual void on_data(Bytes data) = 0;
  virtual void on_end() = 0;

  /// Some of the reply has left.
  virtual void on_sent() {}
  virtual void on_drain() {}

  /// Whether the client owes bytes, so that its silence is a fault.
  virtual auto is_mid_request() const -> bool = 0;

  /// As `Session::bytes_due`, but before flow control.
  virtual auto bytes_due() const -> std::size_t = 0;

  /// Ends the exchange early. `http_status` is for those that have a use for it.
  virtual void refuse(const Error& error, int http_status) = 0;
};

/// One HTTP/2 stream: passes the request to its exchange, and the reply to nghttp2 as flow control allows.
class Http2Stream {
 public:
  struct Field {
    std::string_view name;
    std::string_view value;
  };

  Http2Stream(nghttp2_session* session, std::int32_t id, Link& link, const Services& services);
  ~Http2Stream() { gone_.request_stop(); }

  // For the exchange.

  auto services() const -> const Services& { return services_; }
  auto link() const -> const Link& { return link_; }

  /// The path is cut when the reply ends or the stream closes.
  template <class Receiver>
  auto path_to(Receiver& receiver) const -> ReturnPath<Receiver> {
    return {link_.loop(), receiver, gone_.get_token()};
  }

  void send_headers(std::span<const Field> fields);
  /// A whole reply with no body.
  void send_headers_only(std::span<const Field> fields);
  void send_data(std::string_view prefix, ByteQueue data);
  void end_reply(std::vector<HeaderField> trailers = {});
  auto has_replied() const -> bool { return gone_.stop_requested(); }
  auto unsent() const -> std::size_t { return unsent_.size(); }

  void grant(std::size_t bytes);
  void set_deadline(TimePoint deadline);

  // For the session.

  /// False once the headers are so far past their limit that reading on, only to answer politely, costs too much.
  auto on_header(std::string_view name, std::string_view value) -> bool;
  /// `is_one_of_many` if its connection has more streams open than may go uncounted by the budget.
  void on_headers_done(bool is_one_of_many);
  void on_data(Bytes data);
  void on_end();
  void on_drain();
  auto bytes_due() const -> std::size_t;
  auto held() const -> std::size_t;
  void give_up(const Error& reason);

  /// Enforces the deadline and the read time-out. `connection_sent` is when any stream last sent data.
  void on_timer(TimePoint connection_sent);

  /// Moves a frame's worth of the reply to the link's output.
  void write_data(std::size_t size);

 private:
  void submit(std::span<const Field> fields, bool has_body);
  auto offer_data(std::size_t most, std::uint32_t& flags) -> std::ptrdiff_t;
  void resume_sending();
  void note_progress();
  auto is_mid_request() const -> bool;

  nghttp2_session* session_;
  std::int32_t id_;
  Link& link_;
  const Services& services_;
  std::stop_source gone_;

  RequestHead head_;
  std::size_t head_size_ = 0;
  Lease head_lease_;
  std::size_t received_ = 0;  // Of the body, or about as much as of the latest message.
  bool is_grpc_ = false;
  TimePoint deadline_ = never;
  TimePoint last_progress_;

  ByteQueue unsent_;
  Lease unsent_lease_;
  std::vector<HeaderField> trailers_;
  bool awaits_data_ = false;

  std::unique_ptr<Exchange> exchange_;
};

auto make_http_exchange(Http2Stream& stream) -> std::unique_ptr<Exchange>;
auto make_grpc_exchange(Http2Stream& stream) -> std::unique_ptr<Exchange>;

}  // namespace portico::transport
