#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "backend/hosted.h"
#include "base/mailbox.h"
#include "engines/python/channel.h"

namespace portico::python {

/// The calls that a worker has been sent and that have not ended. Each ends once, whichever comes first: its answer,
/// its caller's leaving, its being overdue, or `fail_all`. For the thread that runs `mailbox`.
class OpenCalls {
 public:
  OpenCalls(std::shared_ptr<Mailbox> mailbox, Channel& side) : mailbox_{std::move(mailbox)}, side_{side} {}

  auto size() const -> std::size_t { return calls_.size(); }

  /// Returns its id, which is higher than all before. It is overdue `grace` after both its deadline and its last
  /// response: a deadline is for starting, and a model that is merely slow may still answer.
  auto add(Call call, bool streams, Duration grace) -> std::uint64_t;

  auto on_answer(Incoming answer) -> Result<void>;

  auto next_review() const -> TimePoint { return next_review_; }

  /// Fails those that are overdue.
  void review(TimePoint now);

  void fail_all(const Error& error);

  /// Removes the calls from that id on, without ending them.
  auto take_from(std::uint64_t first) -> std::vector<Call>;

  /// How the last to end did so.
  enum class End { answered, dropped, overdue };
  auto last_end() const -> End { return last_end_; }

 private:
  using Backlog = std::atomic<std::size_t>;

  struct Entry {
    Call call;
    Duration grace;
    TimePoint overdue_at;
    std::shared_ptr<Backlog> backlog;  ///< If it streams: the bytes of responses that have not left the server.
    bool is_held = false;
    std::optional<std::stop_callback<Task>> on_cancellation;
  };
  using Entries = std::map<std::uint64_t, Entry>;

  auto deliver(Entries::iterator place, Incoming& answer) -> Result<void>;
  auto make_receipt(Entries::iterator place, std::size_t cost) -> std::shared_ptr<const void>;
  void release(std::uint64_t id);
  void cancel(std::uint64_t id);
  void end(Entries::iterator place, Result<void> outcome, End how);
  void tell(std::uint64_t id, std::uint8_t state);

  std::shared_ptr<Mailbox> mailbox_;
  Channel& side_;
  Entries calls_;
  std::uint64_t last_id_ = 0;
  TimePoint next_review_ = never;
  End last_end_ = End::answered;
};

}  // namespace portico::python
