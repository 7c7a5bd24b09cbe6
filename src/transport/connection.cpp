#include "transport/connection.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <new>
#include <span>
#include <utility>

#include "base/log.h"

namespace portico::transport {
namespace {

/// No HTTP/1 request starts as HTTP/2's preface does.
constexpr std::string_view http2_start = "PRI ";

/// Closing with bytes unread resets the connection, which can destroy a reply that the client has yet to read.
/// So a closing connection discards input until the client has been quiet this long.
constexpr Duration quiet_before_closing = std::chrono::milliseconds{500};

// Bytes that are due may gather in the socket, but not for long: a slow sender still counts against the budget, and
// other calls may be waiting among them.
constexpr std::size_t fewest_gathered = 32UZ << 10;
constexpr std::size_t most_gathered = 1UZ << 20;
constexpr Duration longest_gathering = std::chrono::milliseconds{5};

/// Bodies with this much to come are read one in a turn. A crowd of them would otherwise make a single turn long
/// enough to fail a health check.
constexpr std::size_t smallest_large_body = 64UZ << 10;

/// Long enough to be refused, or to have the server's health checked.
constexpr Duration surplus_lifetime = std::chrono::seconds{5};

/// Other connections get their turn after this many reads or writes.
constexpr int most_calls_per_turn = 8;

}  // namespace

Connection::Connection(Socket socket, EventLoop& loop, const Services& services, const TlsContext* tls,
                       std::function<void(Connection&)> on_closed)
    : socket_{std::move(socket)},
      watch_{loop, socket_.number()},
      timer_{loop},
      gather_timer_{loop},
      loop_{loop},
      services_{services},
      tls_{tls},
      on_closed_{std::move(on_closed)},
      output_lease_{services.budget} {}

template <void (Connection::*step)()>
void Connection::handle() try {
  (this->*step)();
} catch (const std::bad_alloc&) {
  close();
  log::error("a connection was closed for lack of memory");
}

template <void (Connection::*step)()>
auto Connection::later() -> Task {
  return [self = shared_from_this()] { self->handle<step>(); };
}

void Connection::start() {
  last_read_ = Clock::now();
  if (services_.is_surplus) closes_at_ = last_read_ + surplus_lifetime;
  wake_at(closes_at_);
  handle<&Connection::read>();
}

void Connection::drain() {
  handle<&Connection::read>();  // A request that has reached this machine is accepted.
  if (phase_ != Phase::open || std::exchange(draining_, true)) return;
  if (session_) {
    session_->drain();
    wake();
  } else {
    closes_at_ = std::min(closes_at_, Clock::now() + last_request_wait);
    wake_at(closes_at_);
  }
}

void Connection::drain_if_idle() {
  const bool is_idle = output_.empty() && (!session_ || session_->is_idle());
  if (is_idle && Clock::now() - std::max(last_read_, last_write_) >= services_.limits.read_timeout) drain();
}

void Connection::close() {
  if (std::exchange(phase_, Phase::closed) == Phase::closed) return;
  session_.reset();
  watch_.cancel();
  socket_.close();
  timer_.cancel();
  gather_timer_.cancel();
  on_closed_(*this);
}

auto Connection::now() const -> TimePoint {
  if (now_ == never) now_ = Clock::now();
  return now_;
}

auto Connection::peer() const -> std::string { return socket_.peer(); }

void Connection::wake() {
  if (!std::exchange(will_pump_, true)) loop_.post(later<&Connection::pump>());
}

void Connection::wake_at(TimePoint time) {
  if (time >= alarm_ || phase_ == Phase::closed) return;
  alarm_ = time;
  timer_.set(time, later<&Connection::on_timer>());
}

void Connection::await_input() {
  const bool wanted = phase_ == Phase::lingering || (phase_ == Phase::open && (!session_ || session_->wants_input()));
  if (wanted && !std::exchange(awaits_input_, true)) watch_.when_readable(later<&Connection::on_input>());
}

void Connection::on_input() {
  awaits_input_ = false;
  read();
}

/// Waking for each segment of a large body would interrupt a busy worker a dozen times a request.
void Connection::wake_after_bytes(std::size_t count) {
  const int watermark = count < fewest_gathered ? 1 : static_cast<int>(std::min(count, most_gathered));
  if (std::exchange(low_watermark_, watermark) == 1 && watermark == 1) return;
  socket_.set_low_watermark(watermark);
  if (watermark == 1) {
    gather_timer_.cancel();
  } else {
    gather_timer_.set(Clock::now() + longest_gathering, later<&Connection::stop_gathering>());
  }
}

void Connection::read() {
  now_ = never;
  for (int call = 0; call < most_calls_per_turn; ++call) {
    if (session_ && session_->bytes_due() >= smallest_large_body) {
      await_own_turn();
      return;
    }
    if (!read_once()) break;
  }
  await_more();
}

void Connection::await_own_turn() {
  now_ = never;
  if (!std::exchange(awaits_input_, true)) loop_.post_long(later<&Connection::read_in_own_turn>());
}

void Connection::read_in_own_turn() {
  awaits_input_ = false;
  now_ = never;
  for (int call = 0; call < most_calls_per_turn && read_once(); ++call) {
  }
  await_more();
}

void Connection::await_more() {
  wake_after_bytes(session_ ? session_->bytes_due() : 0);
  await_input();
  now_ = never;
}

/// True if more may be waiting.
auto Connection::read_once() -> bool {
  if (phase_ == Phase::flushing || phase_ == Phase::closed || (session_ && !session_->wants_input())) return false;

  const MutableBytes space = session_ ? session_->read_space(loop_.scratch()) : sessionless_space();
  const Socket::Transfer received = socket_.receive(space, session_ && session_->skips_input());
  if (!received && received.error() == Socket::would_block) return false;
  if (received == 0UZ && phase_ == Phase::open) {
    // The client has left, or only stopped sending. It gets the replies that are ready, and no more.
    if (session_) session_->advance();
    session_.reset();
    phase_ = Phase::flushing;
    wake();
    return false;
  }
  if (received.value_or(0) == 0) {
    close();
    return false;
  }

  const Bytes bytes = space.first(*received);
  last_read_ = now();
  pace_.count(bytes.size());
  if (session_) {
    session_->on_read(bytes);
  } else if (phase_ == Phase::open) {
    choose_session(bytes);
  }
  return bytes.size() == space.size();
}

auto Connection::sessionless_space() const -> MutableBytes {
  return phase_ == Phase::open ? loop_.scratch().first(first_read_size) : loop_.scratch();
}

void Connection::choose_session(Bytes bytes) {
  first_bytes_ += as_text(bytes);
  if (first_bytes_.size() < http2_start.size() && http2_start.starts_with(first_bytes_)) {
    wake_at(now() + services_.limits.read_timeout);
  } else {
    start_session();
  }
}

void Connection::start_session() {
  const auto make_plain = first_bytes_.starts_with(http2_start) ? make_http2_session : make_http1_session;
  session_ = tls_ ? make_tls_session(*this, services_, *tls_) : make_plain(*this, services_);
  if (draining_) session_->drain();
  if (!services_.is_surplus) closes_at_ = never;
  session_->on_read(as_bytes(first_bytes_));
  std::string{}.swap(first_bytes_);
}

void Connection::pump() {
  will_pump_ = false;
  if (phase_ != Phase::open && phase_ != Phase::flushing) return;

  for (int call = 0;; ++call) {
    if (session_) session_->advance();
    if (output_.empty() || awaits_room_ || !write()) break;
    if (call == most_calls_per_turn) {
      wake();
      return;
    }
  }
  output_lease_.force(output_.size());
  if (phase_ == Phase::open && session_->finished()) {
    session_.reset();
    phase_ = Phase::flushing;
  }
  if (phase_ == Phase::flushing && output_.empty()) linger();
  await_input();
  now_ = never;
}

/// True if the socket took something.
auto Connection::write() -> bool {
  std::array<Bytes, Socket::most_parts> parts;
  const Socket::Transfer sent = socket_.send(output_.peek(parts));
  last_write_ = now();
  if (sent) {
    output_.drop(*sent);
    pace_.count(*sent);
  } else if (sent.error() == Socket::would_block) {
    awaits_room_ = true;
    wake_at(closing_time());
    watch_.when_writable(later<&Connection::on_room>());
  } else {
    close();
  }
  return sent.has_value();
}

void Connection::on_room() {
  awaits_room_ = false;
  wake();
}

void Connection::linger() {
  phase_ = Phase::lingering;
  socket_.stop_sending();
  wake_at(closing_time());
}

/// The kernel would go on sending after a close, but only until the client says something or the container ends.
auto Connection::is_reply_in_kernel() const -> bool {
  constexpr std::size_t farewell_size = 1UZ << 10;  // Which a client that has vanished would never take.
  return socket_.unsent_bytes() > farewell_size;
}

auto Connection::closing_time() -> TimePoint {
  const TimePoint out_of_patience = last_write_ + services_.limits.read_timeout;
  if (phase_ == Phase::lingering) {
    const TimePoint last_busy = is_reply_in_kernel() ? now() : std::max(last_read_, last_write_);
    return std::min(last_busy + quiet_before_closing, out_of_patience);
  }
  return awaits_room_ ? out_of_patience : never;
}

void Connection::on_timer() {
  if (phase_ == Phase::closed) return;
  alarm_ = now_ = never;
  if (now() >= closes_at_) read();  // On a busy loop, a request may have come in time and not yet been seen.
  const TimePoint closing = std::min(closing_time(), closes_at_);
  if (phase_ == Phase::closed || now() >= closing) {
    close();
    return;
  }
  wake_at(closing);
  if (phase_ == Phase::open && !first_bytes_.empty()) start_session();  // Which gives up on the client in its own way.
  if (session_) session_->on_timer();
  review_pace();
  now_ = never;
}

void Connection::review_pace() {
  const Result<void> kept = pace_.review(now(), output_.size() + (session_ ? session_->held() : 0), services_);
  wake_at(pace_.next_review());
  if (kept) return;
  session_ && !awaits_room_ ? session_->give_up(kept.error()) : close();
}

}  // namespace portico::transport
