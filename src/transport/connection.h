#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/byte_budget.h"
#include "transport/event_loop.h"
#include "transport/pace.h"
#include "transport/session.h"
#include "transport/socket.h"

namespace portico::transport {

/// Moves bytes between a socket and the session that its first bytes call for. Use it only on its loop.
// NOLINTNEXTLINE(misc-multiple-inheritance): its handlers share it, and its session sees only the link.
class Connection final : public std::enable_shared_from_this<Connection>, private Link {
 public:
  Connection(Socket socket, EventLoop& loop, const Services& services, const TlsContext* tls,
             std::function<void(Connection&)> on_closed);

  void start();

  /// Closes once the requests accepted so far are answered.
  void drain();

  /// The same, if it has had no request for the length of the read time-out.
  void drain_if_idle();

  /// Closes now, cancelling them.
  void close();

 private:
  enum class Phase { open, flushing, lingering, closed };

  auto loop() -> Loop& override { return loop_; }
  auto output() -> ByteQueue& override { return output_; }
  auto now() const -> TimePoint override;
  auto peer() const -> std::string override;
  void wake() override;
  void wake_at(TimePoint time) override;

  /// Runs a step for an event. Only this connection suffers if memory runs out.
  template <void (Connection::*step)()>
  void handle();

  /// A task that does so, and keeps the connection until then.
  template <void (Connection::*step)()>
  auto later() -> Task;

  void await_input();
  void on_input();
  void on_room();
  void stop_gathering() { wake_after_bytes(1); }
  void wake_after_bytes(std::size_t count);
  void read();
  void await_own_turn();
  void read_in_own_turn();
  void await_more();
  auto read_once() -> bool;
  auto sessionless_space() const -> MutableBytes;
  void choose_session(Bytes bytes);
  void start_session();
  void pump();
  auto write() -> bool;
  void linger();
  void on_timer();
  void review_pace();
  auto is_reply_in_kernel() const -> bool;
  auto closing_time() -> TimePoint;

  Socket socket_;
  EventLoop::Watch watch_;
  EventLoop::Timer timer_;
  EventLoop::Timer gather_timer_;
  EventLoop& loop_;
  const Services& services_;
  const TlsContext* tls_;
  std::function<void(Connection&)> on_closed_;

  std::string first_bytes_;
  ByteQueue output_;
  Lease output_lease_;
  Pace pace_;
  std::unique_ptr<Session> session_;

  Phase phase_ = Phase::open;
  mutable TimePoint now_ = never;  // Read from the clock on demand, once between writes.
  TimePoint alarm_ = never;
  TimePoint closes_at_ = never;  // Whatever else happens.
  TimePoint last_read_;
  TimePoint last_write_;
  int low_watermark_ = 1;
  bool awaits_input_ = false;
  bool awaits_room_ = false;
  bool will_pump_ = false;
  bool draining_ = false;
};

}  // namespace portico::transport
