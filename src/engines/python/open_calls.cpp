#include "engines/python/open_calls.h"

#include <algorithm>
#include <utility>

#include "engines/python/details.h"

namespace portico::python {
namespace {

// A stream is held while its backlog is over the first, and until that has fallen to the second.
constexpr std::size_t high_backlog = 4UZ << 20;
constexpr std::size_t low_backlog = 1UZ << 20;
constexpr std::size_t cost_of_response = 512;

auto later(TimePoint time, Duration wait) -> TimePoint { return time + std::min(wait, never - time); }

}  // namespace

auto OpenCalls::add(Call call, bool streams, Duration grace) -> std::uint64_t {
  const std::uint64_t id = ++last_id_;
  const Request& request = *call.request;
  Entry& entry = calls_[id];
  entry.call = std::move(call);
  entry.grace = grace;
  entry.overdue_at = later(request.deadline, grace);
  if (streams) entry.backlog = std::make_shared<Backlog>();
  entry.on_cancellation.emplace(request.cancellation, [this, id] { mailbox_->post([this, id] { cancel(id); }); });
  next_review_ = std::min(next_review_, entry.overdue_at);
  return id;
}

auto OpenCalls::on_answer(Incoming answer) -> Result<void> {
  const auto place = calls_.find(answer.id);
  if (place == calls_.end()) {
    if (answer.has(ends)) tell(answer.id, 0);
    return {};
  }
  if (!place->second.backlog && answer.flags != (has_response | ends) && answer.flags != (failed | ends)) {
    return breach("a stream, though its model has none");
  }
  Result<void> outcome;
  if (answer.has(failed)) {
    outcome = Failure{read_error(answer.details)};
  } else if (answer.has(has_response)) {
    outcome = deliver(place, answer);
  }
  if (answer.has(ends)) {
    if (place->second.is_held) tell(answer.id, 0);
    end(place, std::move(outcome), End::answered);
  } else if (!outcome) {
    end(place, std::move(outcome), End::dropped);
  }
  return {};
}

auto OpenCalls::deliver(Entries::iterator place, Incoming& answer) -> Result<void> {
  Entry& entry = place->second;
  Response response{.last = answer.has(ends)};
  PORTICO_ASSIGN(response.outputs, std::move(answer.tensors));
  PORTICO_ASSIGN(response.parameters, read_parameters(answer.details));
  if (!response.last) {
    std::size_t cost = cost_of_response + answer.details.size();
    for (const NamedTensor& output : response.outputs) cost += output.tensor.data.view.size();
    response.receipt = make_receipt(place, cost);
    entry.overdue_at = std::max(entry.overdue_at, later(Clock::now(), entry.grace));
  }
  entry.call.sink->deliver(std::move(response));
  return {};
}

auto OpenCalls::make_receipt(Entries::iterator place, std::size_t cost) -> std::shared_ptr<const void> {
  const std::uint64_t id = place->first;
  auto& entry = place->second;
  const std::size_t waiting = *entry.backlog += cost;
  if (waiting > high_backlog && !std::exchange(entry.is_held, true)) tell(id, held);
  return {entry.backlog.get(), [this, mailbox = mailbox_, backlog = entry.backlog, id, cost](const void*) {
            const std::size_t left = *backlog -= cost;
            if (left <= low_backlog && left + cost > low_backlog) mailbox->post([this, id] { release(id); });
          }};
}

void OpenCalls::release(std::uint64_t id) {
  const auto place = calls_.find(id);
  if (place == calls_.end() || *place->second.backlog > high_backlog) return;
  if (std::exchange(place->second.is_held, false)) tell(id, 0);
}

void OpenCalls::cancel(std::uint64_t id) {
  const auto place = calls_.find(id);
  if (place != calls_.end()) end(place, fail(Errc::cancelled, "the request was cancelled as it ran"), End::dropped);
}

void OpenCalls::review(TimePoint now) {
  next_review_ = never;
  for (auto next = calls_.begin(); next != calls_.end();) {
    const auto place = next++;
    if (place->second.overdue_at <= now) {
      end(place, fail(Errc::deadline_exceeded, "the request ran far past its deadline"), End::overdue);
    } else {
      next_review_ = std::min(next_review_, place->second.overdue_at);
    }
  }
}

void OpenCalls::fail_all(const Error& error) {
  while (!calls_.empty()) end(calls_.begin(), Failure{error}, End::dropped);
}

auto OpenCalls::take_from(std::uint64_t first) -> std::vector<Call> {
  std::vector<Call> taken;
  for (auto place = calls_.lower_bound(first); place != calls_.end(); place = calls_.erase(place)) {
    taken.push_back(std::move(place->second.call));
  }
  return taken;
}

void OpenCalls::end(Entries::iterator place, Result<void> outcome, End how) {
  if (how != End::answered) tell(place->first, cancelled);
  last_end_ = how;
  const std::unique_ptr<Sink> sink = std::move(place->second.call.sink);
  calls_.erase(place);
  sink->complete(std::move(outcome));
}

void OpenCalls::tell(std::uint64_t id, std::uint8_t state) {
  std::ignore = side_.send({Kind::state, state, id});  // So small a record needs no shared memory.
}

}  // namespace portico::python
