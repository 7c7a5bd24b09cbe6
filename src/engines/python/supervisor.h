#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "backend/hosted.h"
#include "base/mailbox.h"

namespace portico::python {

class Worker;

/// How long a worker may take before it is killed.
struct Patience {
  Duration unwanted_work = std::chrono::seconds{3};
  Duration closing = std::chrono::seconds{10};
};

/// The thread of one instance. It feeds a worker, and replaces it when it ends. Callable from any thread.
class Supervisor {
 public:
  Supervisor(std::string settings, HostOptions options, Patience patience, std::shared_ptr<Mailbox> mailbox);
  ~Supervisor();

  // As `Instance` has them.
  auto await_facts() -> Result<HostedFacts>;
  void serve(std::shared_ptr<WorkSource> source);
  void check_ready(ModelCaller::Done done);

  void request_stop() { stopping_.request_stop(); }

  /// Waits for the thread's end, unless this is that thread.
  void join();
  auto has_ended() const -> bool { return has_ended_; }

 private:
  void run();
  auto load() -> Result<HostedFacts>;
  auto feed_worker() -> Result<void>;
  void bury_worker(const Error& cause);
  void restart();
  void sleep_for(Duration duration);
  void set_fault(std::optional<Error> fault);
  auto grace() const -> Duration;

  const std::string settings_;
  HostOptions options_;  // Its `models` is the thread's alone.
  const Patience patience_;
  const std::shared_ptr<Mailbox> mailbox_;
  std::stop_source stopping_;
  std::promise<Result<HostedFacts>> loaded_;
  std::atomic<bool> has_ended_ = false;

  // Only the thread uses these.
  std::shared_ptr<WorkSource> source_;
  std::unique_ptr<Worker> worker_;  // Null unless it has loaded.
  HostedFacts facts_;
  std::vector<Call> unread_;  // By the last worker, so the next may have them.
  bool is_second_try_ = false;
  Duration least_grace_;
  Duration back_off_{};

  std::mutex joining_;
  std::thread thread_{[this] { run(); }};
  const std::thread::id thread_id_ = thread_.get_id();
};

}  // namespace portico::python
