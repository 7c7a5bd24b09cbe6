#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include <sys/epoll.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/mailbox.h"
#include "transport/return_path.h"

namespace portico::transport {

/// An I/O thread. A turn handles every socket that is ready, one long task, and then the tasks posted meanwhile.
///
/// It is built on epoll rather than Asio, which takes five system calls for a lone request where three will do.
class EventLoop final : public Loop {
 public:
  class Watch;
  class Timer;

  EventLoop();
  ~EventLoop() override { finish(); }

  /// One read buffer for all of the loop's connections, so that it stays in the cache and idle ones hold none.
  auto scratch() const -> MutableBytes { return scratch_.view; }

  auto is_current() const -> bool override;
  void post(Task task) override;

  /// For long tasks, from this thread. One runs in each turn, so however many wait, the sockets are not kept waiting.
  void post_long(Task task) { long_tasks_.push_back(std::move(task)); }

  /// Waits until no task, watch or timer is left, and ends the thread. Tasks posted afterwards are dropped.
  void finish();

 private:
  using Timers = std::multimap<TimePoint, Timer*>;

  void run();
  auto has_tasks() const -> bool { return !deferred_.empty() || !long_tasks_.empty(); }
  void handle(std::span<epoll_event> events);
  void ring_timers(TimePoint now);
  void ring_by(TimePoint time);
  void end_turn();

  Descriptor epoll_;
  Mailbox mail_;      // From other threads.
  Descriptor alarm_;  // For timers.
  Buffer scratch_ = Buffer::allocate(256UZ << 10);

  std::span<epoll_event> unhandled_;
  std::size_t watches_ = 0;  // That epoll knows.
  Timers timers_;
  TimePoint rings_at_ = never;
  std::vector<Task> deferred_;
  std::vector<Task> running_;
  std::deque<Task> long_tasks_;
  bool is_finishing_ = false;

  std::thread thread_;
};

/// Waits on a socket, which must stay open until `cancel` or the watch's end. Use it only on its loop.
class EventLoop::Watch {
 public:
  Watch(EventLoop& loop, int socket) : loop_{loop}, socket_{socket} {}
  Watch(Watch&&) = delete;
  ~Watch() { cancel(); }

  // Each task runs once, also if the socket has failed.
  void when_readable(Task task);
  void when_writable(Task task);

  /// Drops the tasks, but for one that fell due together with the task that calls this.
  void cancel();

 private:
  friend EventLoop;

  void on_ready(std::uint32_t events);
  void set_interest(std::uint32_t events);

  EventLoop& loop_;
  int socket_;
  std::uint32_t interest_ = 0;  // It outlasts a task, since the next usually waits for the same.
  Task on_readable_;
  Task on_writable_;
};

/// Runs a task at a given time. Use it only on its loop.
class EventLoop::Timer {
 public:
  explicit Timer(EventLoop& loop) : loop_{loop} {}
  Timer(Timer&&) = delete;
  ~Timer() { cancel(); }

  /// Drops any earlier task.
  void set(TimePoint time, Task task);
  void cancel() { take(); }

 private:
  friend EventLoop;

  auto take() -> Task;

  EventLoop& loop_;
  std::optional<Timers::iterator> place_;
  Task task_;
};

}  // namespace portico::transport
