#include <algorithm>
#include <array>
#include <chrono>
#include <format>
#include <memory>
#include <new>
#include <string_view>
#include <utility>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "transport/session.h"
#include "transport/tls_context.h"

namespace portico::transport {
namespace {

constexpr std::size_t largest_plain_record = SSL3_RT_MAX_PLAIN_LENGTH;
constexpr std::size_t largest_record = SSL3_RT_MAX_PACKET_SIZE;

/// How long a handshake may hold up a drain.
constexpr Duration last_handshake = std::chrono::seconds{2};

/// Stands between a connection and the session that ALPN chooses, which sees only plain text.
// NOLINTNEXTLINE(misc-multiple-inheritance): it is a session to one side, and a link to the other.
class TlsSession final : public Session, private Link {
 public:
  TlsSession(Link& link, const Services& services, const TlsContext& context)
      : link_{link},
        services_{services},
        tls_{SSL_new(context.current().get()), SSL_free},
        plain_lease_{services.budget},
        handshake_limit_{link.now() + services.limits.read_timeout} {
    BIO* wire = tls_ ? BIO_new(wire_method()) : nullptr;
    if (!wire) throw std::bad_alloc{};
    BIO_set_data(wire, this);
    BIO_set_init(wire, 1);
    SSL_set_bio(tls_.get(), wire, wire);
    SSL_set_accept_state(tls_.get());
    link_.wake_at(handshake_limit_);
  }

  auto wants_input() const -> bool override { return inner_ ? inner_->wants_input() : state_ == State::handshake; }

  // Up to a record of what is due may have been read already.
  auto bytes_due() const -> std::size_t override {
    return inner_ ? std::max(inner_->bytes_due(), largest_record) - largest_record : 0;
  }

  // All that is read is passed on, so little is read ahead of what the inner session expects.
  auto read_space(MutableBytes scratch) -> MutableBytes override {
    return scratch.first(std::min(scratch.size(), bytes_due() + 2 * largest_record));
  }

  void on_read(Bytes bytes) override {
    ERR_clear_error();  // OpenSSL would take whatever was left on this thread for this connection's failure.
    unread_ = bytes;
    if (state_ == State::handshake) shake_hands();
    while (state_ == State::open && decrypt()) {
    }
    unread_ = {};
    link_.wake();
  }

  void advance() override {
    encrypt();
    if (inner_) inner_->advance();
    if (inner_ && inner_->finished()) begin_closing();
    encrypt();
    plain_lease_.force(plain_.size());
    if (state_ == State::closing && plain_.empty()) {
      SSL_shutdown(tls_.get());
      end();
    }
  }

  void on_timer() override {
    if (inner_) inner_->on_timer();
    if (state_ != State::handshake) return;
    link_.now() < handshake_limit_ ? link_.wake_at(handshake_limit_) : end();
  }

  void drain() override {
    draining_ = true;
    if (inner_) inner_->drain();
    handshake_limit_ = std::min(handshake_limit_, link_.now() + last_handshake);
    if (state_ == State::handshake) link_.wake_at(handshake_limit_);
  }

  auto is_idle() const -> bool override { return inner_ && inner_->is_idle(); }
  auto held() const -> std::size_t override { return plain_.size() + (inner_ ? inner_->held() : 0); }
  void give_up(const Error& reason) override { inner_ ? inner_->give_up(reason) : end(); }
  auto finished() const -> bool override { return state_ == State::closed; }

 private:
  enum class State { handshake, open, closing, closed };

  auto loop() -> Loop& override { return link_.loop(); }
  auto output() -> ByteQueue& override { return plain_; }
  auto now() const -> TimePoint override { return link_.now(); }
  auto peer() const -> std::string override { return link_.peer(); }
  void wake() override { link_.wake(); }
  void wake_at(TimePoint time) override { link_.wake_at(time); }

  /// Has OpenSSL read from `unread_`, and write to the link's output.
  static auto wire_method() -> const BIO_METHOD* {
    static const BIO_METHOD* const method = [] {
      BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "session");
      BIO_meth_set_read_ex(made, [](BIO* wire, char* to, std::size_t most, std::size_t* count) {
        const Bytes part = take_up_to(static_cast<TlsSession*>(BIO_get_data(wire))->unread_, most);
        *count = as_text(part).copy(to, part.size());
        part.empty() ? BIO_set_retry_read(wire) : BIO_clear_retry_flags(wire);
        return part.empty() ? 0 : 1;
      });
      BIO_meth_set_write_ex(made, [](BIO* wire, const char* from, std::size_t size, std::size_t* count) {
        static_cast<TlsSession*>(BIO_get_data(wire))->link_.output().append(std::string_view{from, size});
        *count = size;
        return 1;
      });
      BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
      return made;
    }();
    return method;
  }

  void shake_hands() {
    const int outcome = SSL_do_handshake(tls_.get());
    if (outcome == 1) {
      state_ = State::open;
      inner_ = (chosen_protocol() == "h2" ? make_http2_session : make_http1_session)(*this, services_);
      if (draining_) inner_->drain();
    } else if (SSL_get_error(tls_.get(), outcome) != SSL_ERROR_WANT_READ) {
      if (ERR_GET_REASON(ERR_peek_error()) == SSL_R_HTTP_REQUEST) refuse_plain_http();
      end();
    }
  }

  auto chosen_protocol() const -> std::string_view {
    const unsigned char* name = nullptr;
    unsigned size = 0;
    SSL_get0_alpn_selected(tls_.get(), &name, &size);
    return {reinterpret_cast<const char*>(name), size};
  }

  void refuse_plain_http() {
    constexpr std::string_view body = R"({"error":"this port speaks only TLS; use https://"})";
    link_.output().append(
        std::format("HTTP/1.1 400 Bad Request\r\nContent-Type: application/json\r\nContent-Length: {}\r\nConnection: "
                    "close\r\n\r\n{}",
                    body.size(), body));
  }

  /// True if more may follow.
  auto decrypt() -> bool {
    if (inner_->finished()) return false;
    std::array<std::byte, largest_plain_record> scratch;
    const MutableBytes space = inner_->read_space(scratch);
    if (std::size_t count = 0; SSL_read_ex(tls_.get(), space.data(), space.size(), &count) == 1) {
      inner_->on_read(space.first(count));
      return !unread_.empty() || SSL_pending(tls_.get()) > 0;
    }
    const int error = SSL_get_error(tls_.get(), 0);
    if (error == SSL_ERROR_ZERO_RETURN) {
      inner_->advance();  // As when a socket ends: the client gets the replies that are ready, and no more.
      begin_closing();
    } else if (error != SSL_ERROR_WANT_READ) {
      end();
    }
    return false;
  }

  void encrypt() {
    while (!plain_.empty() && link_.output().size() < output_high_water) {
      Bytes first;
      plain_.peek({&first, 1});
      const Bytes record = take_up_to(first, largest_plain_record);
      std::size_t count = 0;
      SSL_write_ex(tls_.get(), record.data(), record.size(), &count) == 1 ? plain_.drop(count) : end();
    }
  }

  void begin_closing() {
    inner_.reset();
    state_ = State::closing;
  }

  void end() {
    inner_.reset();
    plain_ = {};
    state_ = State::closed;
    link_.wake();
  }

  Link& link_;
  const Services& services_;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_;
  Bytes unread_;
  ByteQueue plain_;
  Lease plain_lease_;
  TimePoint handshake_limit_;
  State state_ = State::handshake;
  bool draining_ = false;
  std::unique_ptr<Session> inner_;
};

}  // namespace

auto make_tls_session(Link& link, const Services& services, const TlsContext& context) -> std::unique_ptr<Session> {
  return std::make_unique<TlsSession>(link, services, context);
}

}  // namespace portico::transport
