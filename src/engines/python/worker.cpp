#include "engines/python/worker.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <format>
#include <utility>

#include <poll.h>

#include "backend/library_message.h"
#include "base/log.h"
#include "base/text.h"
#include "engines/python/details.h"

namespace portico::python {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_readiness_check = 5s;

/// A model that has answered may have work of its own left, so it gets this many times the grace.
constexpr int afterwork_factor = 20;

auto seconds_in(Duration duration) -> double { return std::chrono::duration<double>{duration}.count(); }

auto timeout_until(TimePoint limit) -> int {
  if (limit == never) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(limit - Clock::now());
  return static_cast<int>(std::clamp<std::chrono::milliseconds>(left, 0ms, 1h).count());
}

}  // namespace

auto label_of(const HostOptions& options) -> std::string { return "model " + quote(options.name); }

auto Worker::start(const HostOptions& options, Mailbox& interruptions) -> Result<std::unique_ptr<Worker>> {
  PORTICO_ASSIGN(auto mailbox, Mailbox::open());
  auto process = std::make_unique<Process>();
  PORTICO_ASSIGN(Process::Links links, process->start(options.interpreter, options.threads));
  return std::make_unique<Worker>(options, interruptions, std::move(mailbox), std::move(process), std::move(links));
}

Worker::Worker(const HostOptions& options, Mailbox& interruptions, std::shared_ptr<Mailbox> mailbox,
               std::unique_ptr<Process> process, Process::Links links)
    : options_{options},
      interruptions_{interruptions},
      mailbox_{std::move(mailbox)},
      process_{std::move(process)},
      main_{std::move(links.main_channel)},
      side_{std::move(links.side_channel)},
      output_{std::move(links.output), label_of(options)} {}

Worker::~Worker() {
  mailbox_->close();
  process_->end();
  output_.finish();
  const Failure gone = fail(Errc::unavailable, "its worker has stopped");
  calls_.fail_all(gone.error());
  tell_readiness(gone);
}

auto Worker::ask(Kind kind, std::string settings, const std::stop_token& give_up) -> Result<std::string> {
  PORTICO_TRY(main_.send({.kind = kind, .details = std::move(settings)}));
  const std::stop_callback wake{give_up, [this] { mailbox_->post([] {}); }};
  const TimePoint limit = Clock::now() + options_.longest_load;
  while (!first_answer_) {
    if (give_up.stop_requested()) return fail(Errc::unavailable, "the server is stopping");
    if (Clock::now() >= limit) {
      return fail(Errc::deadline_exceeded, "it had not loaded after {:g} s, so its worker was killed",
                  seconds_in(options_.longest_load));
    }
    PORTICO_TRY(wait(limit));
  }
  return *first_answer_;
}

void Worker::run(std::vector<Call> batch, std::shared_ptr<WorkSource> source, const HostedFacts& facts,
                 Duration grace) {
  nested_.begin_batch(std::move(source), batch);
  std::vector<Outgoing> records;
  records.reserve(batch.size());
  for (Call& call : batch) {
    const Request& request = *call.request;
    const std::uint64_t id = calls_.add(std::move(call), facts.signatures.at(request.signature).streams, grace);
    records.push_back({Kind::call, 0, id, write_request(request), request.inputs});
  }
  first_id_ = records.front().id;
  if (const auto sent = main_.send(records); !sent) {
    nested_.end_batch();
    for (const Call& call : calls_.take_from(first_id_)) call.sink->complete(sent);
    return;
  }
  busy_since_ = Clock::now();
  grace_ = grace;
}

/// A model that is stuck in one check is not given more.
void Worker::check_ready(ModelCaller::Done done) {
  if (awaiting_readiness_.empty()) readiness_due_ = Clock::now() + longest_readiness_check;
  awaiting_readiness_.push_back(std::move(done));
  if (!std::exchange(is_asked_readiness_, true)) std::ignore = side_.send({Kind::ready});
}

void Worker::tell_readiness(const Result<void>& readiness) {
  readiness_due_ = never;
  for (ModelCaller::Done& done : std::exchange(awaiting_readiness_, {})) done(readiness);
}

auto Worker::wait(TimePoint limit) -> Result<void> {
  Result<void> outcome = poll_until(std::min({limit, calls_.next_review(), hangs_at_, readiness_due_}));
  if (outcome) outcome = review(Clock::now());
  if (!outcome) process_->end();
  return outcome;
}

auto Worker::poll_until(TimePoint limit) -> Result<void> {
  std::array watched{
      pollfd{main_.descriptor(), static_cast<short>(POLLIN | (main_.has_unsent() ? POLLOUT : 0))},
      pollfd{side_.has_unsent() ? side_.descriptor() : -1, POLLOUT},
      pollfd{output_.descriptor(), POLLIN},
      pollfd{mailbox_->descriptor(), POLLIN},
      pollfd{interruptions_.descriptor(), POLLIN},
      pollfd{process_->end_descriptor(), POLLIN},
  };
  if (poll(watched.data(), watched.size(), timeout_until(limit)) <= 0) return {};

  const auto& [main_channel, side_channel, output, mailbox, interruptions, end] = watched;
  main_.flush();
  side_.flush();
  if (output.revents != 0) output_.read();
  if (mailbox.revents != 0) mailbox_->run_all();
  if (interruptions.revents != 0) interruptions_.run_all();
  if ((main_channel.revents & ~POLLOUT) == 0 && end.revents == 0) return {};
  return receive(end.revents != 0);
}

auto Worker::receive(bool has_ended) -> Result<void> {
  PORTICO_ASSIGN(std::optional<SharedBytes> message, main_.receive(options_.largest_message));
  if (!message || (message->view.empty() && has_ended)) return explain_end();
  while (!message->view.empty()) {
    PORTICO_ASSIGN(Incoming record, take_record(*message));
    PORTICO_TRY(on_record(std::move(record)));
  }
  return {};
}

auto Worker::on_record(Incoming record) -> Result<void> {
  switch (record.kind) {
    case Kind::answer:
      if (first_answer_) return calls_.on_answer(std::move(record));
      first_answer_.emplace(record.details);
      if (record.has(failed)) {
        const Error error = read_error(record.details);
        *first_answer_ = fail(error.code, "{}", as_one_line(error.message));
      }
      return {};
    case Kind::free:
      if (!is_busy()) return breach("word that it is free, but it had no work");
      on_free();
      return {};
    case Kind::ready:
      is_asked_readiness_ = false;
      tell_readiness(record.flags != 0 ? Result<void>{} : fail(Errc::unavailable, "it says that it is not ready"));
      return {};
    case Kind::call:
    case Kind::control:
    case Kind::taken:
    case Kind::cancel:
      return nested_.on_record(std::move(record));
    default:
      return breach("an unknown kind of record");
  }
}

void Worker::on_free() {
  longest_batch_ = std::max(longest_batch_.value_or(Duration{}), Clock::now() - *busy_since_);
  busy_since_.reset();
  hangs_at_ = never;
  nested_.end_batch();
}

auto Worker::review(TimePoint now) -> Result<void> {
  if (now >= calls_.next_review()) calls_.review(now);
  if (now >= readiness_due_) {
    tell_readiness(fail(Errc::unavailable, "it did not say within {:g} s whether it is ready",
                        seconds_in(longest_readiness_check)));
  }
  if (!is_busy() || calls_.size() > 0) return {};

  if (hangs_at_ == never) {
    using enum OpenCalls::End;
    const OpenCalls::End how = calls_.last_end();
    if (how != answered) nested_.abandon_batch();
    hangs_at_ = how == overdue ? now : now + grace_ * (how == answered ? afterwork_factor : 1);
  }
  if (now < hangs_at_) return {};
  has_hung_ = true;
  return fail(Errc::internal, "its worker was killed after {:.1f} s on work that nobody waits for any more",
              seconds_in(now - *busy_since_));
}

auto Worker::explain_end() -> Failure {
  const auto [how, is_unfit, status] = process_->end();
  output_.finish();
  if (first_answer_) return fail(Errc::internal, "its worker {}", how);
  if (is_unfit) {
    return fail(options_.interpreter.empty() ? Errc::unsupported : Errc::invalid_argument,
                "{}, or choose another interpreter with --python", output_.last_line());
  }
  const std::string& said = output_.last_line();
  return invalid("its worker {} as it loaded{}{}", how, said.empty() ? "" : ", after printing: ", said);
}

auto Worker::take_unread() -> std::vector<Call> {
  if (!is_busy() || !main_.left_some_unread()) return {};
  return calls_.take_from(first_id_);
}

void Worker::finish(Duration grace, Duration longest_closing) {
  nested_.forbid_loads();
  grace_ = grace;
  hangs_at_ = std::min(hangs_at_, is_busy() ? Clock::now() + grace : never);
  main_.shut();
  Result<void> is_alive;
  while (is_alive && is_busy()) is_alive = wait();

  const TimePoint limit = Clock::now() + longest_closing;
  while (is_alive && Clock::now() < limit) is_alive = wait(limit);
  if (is_alive || has_hung_)
    log::warning("{}: its worker did not end when told to, and was killed", label_of(options_));
}

}  // namespace portico::python
