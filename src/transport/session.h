#pragma once

// A session speaks one version of HTTP and does no input or output itself, so tests can feed it any bytes at any
// time. Everything here happens on the connection's loop.

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>

#include "base/byte_queue.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/result.h"
#include "transport/return_path.h"
#include "transport/services.h"

namespace portico::transport {

/// A session stops producing while this much waits for the socket.
inline constexpr std::size_t output_high_water = 256UZ << 10;

/// Enough for most small requests, and little to copy when a large body follows.
inline constexpr std::size_t first_read_size = 8UZ << 10;

/// The budget leaves out a request's head up to this size, so that health checks pass however full it is.
inline constexpr std::size_t largest_uncounted_head = 8UZ << 10;

/// How long a drain keeps an idle connection open. Its client may be sending a request already, and could not tell
/// whether that had run.
inline constexpr Duration last_request_wait = std::chrono::milliseconds{500};

/// A session's view of its connection.
class Link {
 public:
  virtual ~Link() = default;

  virtual auto loop() -> Loop& = 0;
  virtual auto output() -> ByteQueue& = 0;

  /// The client's IP address, if it has one.
  virtual auto peer() const -> std::string { return {}; }

  /// When the event being handled happened.
  virtual auto now() const -> TimePoint = 0;

  /// Asks for `Session::advance` and a write at the end of the loop's turn, so that replies share a system call.
  virtual void wake() = 0;

  /// Asks for `Session::on_timer` by `time`. Only the earliest such wish is kept, so `on_timer` renews the rest.
  virtual void wake_at(TimePoint time) = 0;
};

/// Destroying a session cancels its requests.
class Session {
 public:
  virtual ~Session() = default;

  virtual auto wants_input() const -> bool = 0;

  /// How many more bytes the client has promised, and is free to send, before there is anything to act on.
  virtual auto bytes_due() const -> std::size_t = 0;

  /// Where the next bytes should be read to: part of `scratch`, or their final place.
  virtual auto read_space(MutableBytes scratch) -> MutableBytes { return scratch; }

  /// Whether those bytes will go unread, so that they need only be counted.
  virtual auto skips_input() const -> bool { return false; }

  /// `bytes` start the last `read_space`.
  virtual void on_read(Bytes bytes) = 0;

  /// Does whatever has become possible, writing to the link's output.
  virtual void advance() = 0;

  virtual void on_timer() = 0;

  /// Answers the requests accepted so far, and then finishes.
  virtual void drain() = 0;

  /// No request is open.
  virtual auto is_idle() const -> bool = 0;

  /// The bytes that wait on the client: of requests that it has yet to finish, and replies not yet in the link's
  /// output. An unfinished request counts for at least one.
  virtual auto held() const -> std::size_t = 0;

  /// Ends those requests and replies.
  virtual void give_up(const Error& reason) = 0;

  /// True once the connection should close, after its output is sent.
  virtual auto finished() const -> bool = 0;
};

auto make_http1_session(Link& link, const Services& services) -> std::unique_ptr<Session>;
auto make_http2_session(Link& link, const Services& services) -> std::unique_ptr<Session>;
auto make_tls_session(Link& link, const Services& services, const TlsContext& context) -> std::unique_ptr<Session>;

}  // namespace portico::transport
