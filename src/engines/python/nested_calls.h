#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "backend/hosted.h"
#include "base/mailbox.h"
#include "engines/python/channel.h"

namespace portico::python {

/// What a worker asks of the server's other models. Each gets one last answer. For the thread that runs `mailbox`.
class NestedCalls {
 public:
  NestedCalls(const HostOptions& options, std::shared_ptr<Mailbox> mailbox, Channel& side)
      : options_{options}, mailbox_{std::move(mailbox)}, side_{side} {}
  NestedCalls(NestedCalls&&) = delete;
  ~NestedCalls();

  /// The worker is occupied by a batch from `source`, until `end_batch`.
  void begin_batch(std::shared_ptr<WorkSource> source, std::span<const Call> batch);
  void end_batch();

  /// Cancels the calls that the batch is waiting for.
  void abandon_batch();

  /// The worker is closing, for which the loader may be waiting.
  void forbid_loads() { may_load_ = false; }

  /// For a `call`, a `control`, a `taken` or a `cancel`.
  auto on_record(Incoming record) -> Result<void>;

 private:
  class Relay;

  struct Entry {
    std::stop_source cancellation;
    bool blocks = false;
    std::deque<std::shared_ptr<const void>> receipts;  ///< Of the responses that the worker has yet to read.
  };

  auto call(Incoming record) -> Result<void>;
  auto control(const Incoming& record) -> Result<void>;
  auto chain_for(bool blocks_batch) -> std::shared_ptr<const CallChain>;
  void answer(std::uint64_t id, Result<Response> outcome);

  const HostOptions& options_;
  std::shared_ptr<Mailbox> mailbox_;
  Channel& side_;
  std::map<std::uint64_t, Entry> calls_;
  bool may_load_ = false;

  // Of the batch.
  std::shared_ptr<WorkSource> source_;
  std::vector<std::shared_ptr<const CallChain>> callers_;
  std::optional<WorkSource::Occupation> occupation_;
};

}  // namespace portico::python
