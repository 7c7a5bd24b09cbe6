#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend/hosted.h"
#include "base/mailbox.h"
#include "engines/python/channel.h"
#include "engines/python/nested_calls.h"
#include "engines/python/open_calls.h"
#include "engines/python/output_log.h"
#include "engines/python/process.h"

namespace portico::python {

/// "model 'NAME'", for the log.
auto label_of(const HostOptions& options) -> std::string;

/// One process from its start to its end, and all that passes between it and the server. For one thread.
class Worker {
 public:
  /// `interruptions` is run whenever the worker is waited for. It and `options` must outlive the worker.
  static auto start(const HostOptions& options, Mailbox& interruptions) -> Result<std::unique_ptr<Worker>>;
  Worker(const HostOptions& options, Mailbox& interruptions, std::shared_ptr<Mailbox> mailbox,
         std::unique_ptr<Process> process, Process::Links links);
  ~Worker();

  /// Sends the first message, a `load` or a `describe`, and waits for the answer's details.
  auto ask(Kind kind, std::string settings, const std::stop_token& give_up) -> Result<std::string>;

  auto is_busy() const -> bool { return busy_since_.has_value(); }
  auto is_free() const -> bool { return !is_busy() && calls_.size() < options_.most_open_calls; }

  /// How long its slowest batch took, if it has finished any.
  auto longest_batch() const -> std::optional<Duration> { return longest_batch_; }

  /// Needs it to be free. It is taken to hang if it is still busy `grace` after the callers have left.
  void run(std::vector<Call> batch, std::shared_ptr<WorkSource> source, const HostedFacts& facts, Duration grace);

  void check_ready(ModelCaller::Done done);

  /// Waits until something happens or `limit`, and deals with it. After a failure, the process is gone: only the next
  /// three may be called.
  auto wait(TimePoint limit = never) -> Result<void>;

  auto has_hung() const -> bool { return has_hung_; }

  /// The last batch, if the process went without reading it.
  auto take_unread() -> std::vector<Call>;

  void fail_calls(const Error& error) { calls_.fail_all(error); }

  /// Lets the model close, and waits for that. A batch in progress may first take `grace`.
  void finish(Duration grace, Duration longest_closing);

 private:
  auto poll_until(TimePoint limit) -> Result<void>;
  auto receive(bool has_ended) -> Result<void>;
  auto on_record(Incoming record) -> Result<void>;
  void on_free();
  auto review(TimePoint now) -> Result<void>;
  void tell_readiness(const Result<void>& readiness);
  auto explain_end() -> Failure;

  const HostOptions& options_;
  Mailbox& interruptions_;
  std::shared_ptr<Mailbox> mailbox_;
  std::unique_ptr<Process> process_;
  Channel main_;
  Channel side_;
  OutputLog output_;
  OpenCalls calls_{mailbox_, side_};
  NestedCalls nested_{options_, mailbox_, side_};

  std::optional<Result<std::string>> first_answer_;
  std::optional<Duration> longest_batch_;
  bool has_hung_ = false;

  // Of the batch that it is busy with.
  std::optional<TimePoint> busy_since_;
  std::uint64_t first_id_ = 0;
  Duration grace_{};
  TimePoint hangs_at_ = never;

  std::vector<ModelCaller::Done> awaiting_readiness_;
  TimePoint readiness_due_ = never;
  bool is_asked_readiness_ = false;
};

}  // namespace portico::python
