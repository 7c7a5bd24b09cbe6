#include "transport/connection.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <span>
#include <utility>

#include <boost/asio/ip/tcp.hpp>

namespace portico::transport {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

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

/// Other connections get their turn after this many reads or writes.
constexpr int most_calls_per_turn = 8;

}  // namespace

Connection::Connection(Socket socket, EventLoop& loop, const Services& services,
                       std::function<void(Connection&)> on_closed)
    : socket_{std::move(socket)},
      timer_{loop.executor()},
      gather_timer_{loop.executor()},
      loop_{loop},
      services_{services},
      on_closed_{std::move(on_closed)},
      output_lease_{services.budget} {}

void Connection::start() {
  error_code ignored;  // A socket that is already dead fails its first read, and a Unix one has no delay.
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay{true}, ignored);
  std::ignore = socket_.set_option(Socket::keep_alive{true}, ignored);
  std::ignore = socket_.non_blocking(true, ignored);
  await_input();
}

void Connection::drain() {
  read();  // A request that has reached this machine is accepted.
  if (phase_ != Phase::open) return;
  if (!session_) {
    close();
    return;
  }
  session_->drain();
  wake();
}

void Connection::close() {
  if (std::exchange(phase_, Phase::closed) == Phase::closed) return;
  session_.reset();
  error_code ignored;
  std::ignore = socket_.close(ignored);
  timer_.cancel();
  gather_timer_.cancel();
  on_closed_(*this);
}

auto Connection::now() const -> TimePoint {
  if (now_ == never) now_ = Clock::now();
  return now_;
}

void Connection::wake() {
  if (!std::exchange(will_pump_, true)) loop_.post([self = shared_from_this()] { self->pump(); });
}

void Connection::wake_at(TimePoint time) {
  if (time >= alarm_) return;
  alarm_ = time;
  timer_.expires_at(time);
  timer_.async_wait([self = shared_from_this()](error_code cancelled) {
    if (!cancelled) self->on_timer();
  });
}

void Connection::await_input() {
  const bool wanted = phase_ == Phase::lingering || (phase_ == Phase::open && (!session_ || session_->wants_input()));
  if (!wanted || std::exchange(awaits_input_, true)) return;
  socket_.async_wait(Socket::wait_read, [self = shared_from_this()](error_code) {
    self->awaits_input_ = false;
    self->read();
  });
}

/// Waking for each segment of a large body would interrupt a busy worker a dozen times a request.
void Connection::wake_after_bytes(std::size_t count) {
  const int watermark = count < fewest_gathered ? 1 : static_cast<int>(std::min(count, most_gathered));
  if (std::exchange(low_watermark_, watermark) == 1 && watermark == 1) return;
  error_code ignored;
  std::ignore = socket_.set_option(Socket::receive_low_watermark{watermark}, ignored);
  if (watermark == 1) {
    gather_timer_.cancel();
    return;
  }
  gather_timer_.expires_after(longest_gathering);
  gather_timer_.async_wait([self = shared_from_this()](error_code cancelled) {
    if (!cancelled) self->wake_after_bytes(1);
  });
}

void Connection::read() {
  now_ = never;
  for (int call = 0; call < most_calls_per_turn && read_once(); ++call) {
  }
  wake_after_bytes(session_ ? session_->bytes_due() : 0);
  await_input();
  now_ = never;
}

/// True if more may be waiting.
auto Connection::read_once() -> bool {
  if (phase_ == Phase::flushing || phase_ == Phase::closed || (session_ && !session_->wants_input())) return false;

  const MutableBytes space = session_ ? session_->read_space(loop_.scratch()) : loop_.scratch();
  error_code error;
  const Bytes bytes = space.first(socket_.read_some(asio::buffer(space.data(), space.size()), error));
  if (error == asio::error::would_block) return false;
  if (error == asio::error::eof && phase_ == Phase::open) {
    // The client has left, or only stopped sending. It gets the replies that are ready, and no more.
    if (session_) session_->advance();
    session_.reset();
    phase_ = Phase::flushing;
    wake();
    return false;
  }
  if (error) {
    close();
    return false;
  }

  last_read_ = now();
  if (session_) {
    session_->on_read(bytes);
  } else if (phase_ == Phase::open) {
    choose_session(bytes);
  }
  return bytes.size() == space.size();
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
  session_ = (first_bytes_.starts_with(http2_start) ? make_http2_session : make_http1_session)(*this, services_);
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
  constexpr std::size_t most_parts = 32;
  std::array<Bytes, most_parts> parts;
  std::array<asio::const_buffer, most_parts> buffers;
  const auto filled = output_.peek(parts);
  std::ranges::transform(filled, buffers.begin(), [](Bytes part) { return asio::buffer(part.data(), part.size()); });

  error_code error;
  output_.drop(filled.size() == 1 ? socket_.write_some(buffers[0], error)
                                  : socket_.write_some(std::span{buffers}.first(filled.size()), error));
  last_write_ = now();
  if (error == asio::error::would_block) {
    awaits_room_ = true;
    wake_at(closing_time());
    socket_.async_wait(Socket::wait_write, [self = shared_from_this()](error_code) {
      self->awaits_room_ = false;
      self->wake();
    });
  } else if (error) {
    close();
  }
  return !error;
}

void Connection::linger() {
  phase_ = Phase::lingering;
  error_code ignored;
  std::ignore = socket_.shutdown(Socket::shutdown_send, ignored);
  wake_at(closing_time());
}

auto Connection::closing_time() const -> TimePoint {
  const TimePoint out_of_patience = last_write_ + services_.limits.read_timeout;
  if (phase_ == Phase::lingering) {
    return std::min(std::max(last_read_, last_write_) + quiet_before_closing, out_of_patience);
  }
  return awaits_room_ ? out_of_patience : never;
}

void Connection::on_timer() {
  if (phase_ == Phase::closed) return;
  alarm_ = now_ = never;
  if (now() >= closing_time()) {
    close();
    return;
  }
  wake_at(closing_time());
  if (phase_ == Phase::open && !session_) start_session();  // Which then gives up on the client in its own way.
  if (session_) session_->on_timer();
  now_ = never;
}

}  // namespace portico::transport
