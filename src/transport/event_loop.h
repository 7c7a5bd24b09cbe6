#pragma once

#include <deque>
#include <new>
#include <thread>
#include <utility>
#include <vector>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <pthread.h>

#include "base/buffer.h"
#include "base/log.h"
#include "transport/return_path.h"

namespace portico::transport {

/// An I/O thread. A turn handles every socket that is ready, and then the tasks posted meanwhile.
class EventLoop final : public Loop {
 public:
  using AsioExecutor = boost::asio::io_context::executor_type;

  EventLoop() = default;
  ~EventLoop() override { finish(); }

  auto executor() -> AsioExecutor { return executor_; }

  /// One read buffer for all of the loop's connections, so that it stays in the cache and idle ones hold none.
  auto scratch() const -> MutableBytes { return scratch_.view; }

  auto is_current() const -> bool override { return executor_.running_in_this_thread(); }

  void post(Task task) override {
    if (!is_current()) {
      boost::asio::post(executor_, [this, task = std::move(task)] mutable {
        deferred_.push_back(std::move(task));
        if (!std::exchange(will_end_turn_, true)) end_turn();
      });
      return;
    }
    deferred_.push_back(std::move(task));
    if (!std::exchange(will_end_turn_, true)) boost::asio::post(executor_, [this] { end_turn(); });
  }

  /// For long tasks, from this thread. One runs in each turn, so however many wait, the sockets are not kept waiting.
  void post_long(Task task) {
    long_tasks_.push_back(std::move(task));
    if (long_tasks_.size() == 1) boost::asio::post(executor_, [this] { run_long_task(); });
  }

  /// Waits until no socket or timer is left, and ends the thread. Tasks posted afterwards are dropped.
  void finish() {
    keep_running_.reset();
    if (thread_.joinable()) thread_.join();
  }

 private:
  // Each model that a request passes through takes a round, and so does its reply. Too many could starve the sockets.
  static constexpr int most_rounds = 8;

  void end_turn() {
    for (int round = 0; round < most_rounds && !deferred_.empty(); ++round) {
      running_.swap(deferred_);
      for (Task& task : running_) run_task(task);
      running_.clear();
    }
    will_end_turn_ = !deferred_.empty();
    if (will_end_turn_) boost::asio::post(executor_, [this] { end_turn(); });
  }

  void run_long_task() {
    run_task(long_tasks_.front());
    long_tasks_.pop_front();
    if (!long_tasks_.empty()) boost::asio::post(executor_, [this] { run_long_task(); });
  }

  static void run_task(Task& task) try { task(); } catch (const std::bad_alloc&) {
    log::error("a request was dropped for lack of memory");
  }

  void run() {
    pthread_setname_np(pthread_self(), "portico-io");
    context_.run();
  }

  boost::asio::io_context context_{1};
  AsioExecutor executor_ = context_.get_executor();
  boost::asio::executor_work_guard<AsioExecutor> keep_running_{executor_};
  Buffer scratch_ = Buffer::allocate(256UZ << 10);
  std::vector<Task> deferred_;
  std::vector<Task> running_;
  std::deque<Task> long_tasks_;
  bool will_end_turn_ = false;
  std::thread thread_{[this] { run(); }};
};

}  // namespace portico::transport
