#include "engines/python/supervisor.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include <poll.h>
#include <pthread.h>

#include "base/log.h"
#include "engines/python/details.h"
#include "engines/python/worker.h"

namespace portico::python {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_back_off = 100ms;
constexpr Duration longest_back_off = 5s;
constexpr Duration longest_grace = 1h;

auto stopped() -> Error { return {Errc::unavailable, "it is being unloaded, or the server is stopping"}; }

/// Calls `done` also if the task that carries it is dropped.
class Promised {
 public:
  explicit Promised(ModelCaller::Done done) : done_{std::move(done)} {}
  Promised(Promised&& other) noexcept : done_{other.take()} {}
  ~Promised() {
    if (done_) done_(Failure{stopped()});
  }

  auto take() -> ModelCaller::Done { return std::exchange(done_, nullptr); }

 private:
  ModelCaller::Done done_;
};

}  // namespace

Supervisor::Supervisor(std::string settings, HostOptions options, Patience patience, std::shared_ptr<Mailbox> mailbox)
    : settings_{std::move(settings)},
      options_{std::move(options)},
      patience_{patience},
      mailbox_{std::move(mailbox)},
      least_grace_{patience.unwanted_work} {}

Supervisor::~Supervisor() {
  request_stop();
  join();
}

auto Supervisor::await_facts() -> Result<HostedFacts> {
  const std::stop_callback pass_on{options_.give_up, [this] { request_stop(); }};
  return loaded_.get_future().get();
}

void Supervisor::serve(std::shared_ptr<WorkSource> source) {
  // If the task is dropped, the source must still learn that this instance will take nothing.
  Promised refusal{[source, mailbox = mailbox_.get()](const Result<void>& outcome) {
    source->set_fault(*mailbox, outcome.error());
  }};
  mailbox_->post([this, source = std::move(source), refusal = std::move(refusal)] mutable {
    std::ignore = refusal.take();
    if (source_) source_->withdraw(*mailbox_);
    source_ = std::move(source);
  });
}

void Supervisor::check_ready(ModelCaller::Done done) {
  mailbox_->post([this, promised = Promised{std::move(done)}] mutable {
    if (worker_) {
      worker_->check_ready(promised.take());
    } else {
      promised.take()({});  // Its source knows whether the others can stand in.
    }
  });
}

void Supervisor::join() {
  if (std::this_thread::get_id() == thread_id_) return;
  const std::scoped_lock lock{joining_};
  if (thread_.joinable()) thread_.join();
}

void Supervisor::run() {
  pthread_setname_np(pthread_self(), "portico-python");
  const std::stop_callback wake{stopping_.get_token(), [this] { mailbox_->post([] {}); }};
  auto facts = load();
  if (facts) facts_ = *facts;
  loaded_.set_value(std::move(facts));

  while (worker_ && !stopping_.stop_requested()) {
    if (const auto fed = feed_worker(); !fed) {
      bury_worker(fed.error());
      restart();
    }
  }

  set_fault(stopped());
  if (worker_) {
    worker_->fail_calls(stopped());
    worker_->finish(patience_.unwanted_work, patience_.closing);
    worker_.reset();
  }
  mailbox_->close();
  set_fault(stopped());  // The source may have changed meanwhile.
  source_.reset();
  options_.models.reset();  // It may own other models, and the engine keeps this object for longer.
  has_ended_ = true;
}

auto Supervisor::load() -> Result<HostedFacts> {
  const TimePoint start = Clock::now();
  PORTICO_ASSIGN(auto worker, Worker::start(options_, *mailbox_));
  PORTICO_ASSIGN(HostedFacts facts, worker->ask(Kind::load, settings_, stopping_.get_token()).and_then(read_facts));
  if (!facts_.signatures.empty() && !have_same_tensors(facts, facts_)) {
    return invalid("its files now describe other inputs or outputs; load the model again");
  }
  least_grace_ = std::max(least_grace_, Clock::now() - start);
  worker_ = std::move(worker);
  return facts;
}

/// Killing a worker costs a load, and one that has been slow before may only be slow again.
auto Supervisor::grace() const -> Duration {
  return std::max(least_grace_, 2 * worker_->longest_batch().value_or(Duration{}));
}

auto Supervisor::feed_worker() -> Result<void> {
  if (source_ && worker_->is_free()) {
    is_second_try_ = !unread_.empty();
    std::vector<Call> batch = is_second_try_ ? std::exchange(unread_, {}) : source_->take(*mailbox_);
    if (!batch.empty()) {
      worker_->run(std::move(batch), source_, facts_, grace());
      if (worker_->is_free()) return {};
    }
  }
  return worker_->wait();
}

void Supervisor::bury_worker(const Error& cause) {
  log::error("{}: {}. Starting another", label_of(options_), cause.message);
  if (source_) source_->withdraw(*mailbox_);
  if (worker_->longest_batch()) {
    back_off_ = {};
  } else if (worker_->has_hung()) {
    least_grace_ = std::min(2 * least_grace_, longest_grace);  // Or one whose first run is slow would never finish it.
  }
  if (!is_second_try_) unread_ = worker_->take_unread();
  worker_->fail_calls(cause);
  worker_.reset();
}

/// Requests wait for the first try. They are refused only once that has failed.
void Supervisor::restart() {
  while (true) {
    sleep_for(back_off_);
    back_off_ = std::clamp(2 * back_off_, first_back_off, longest_back_off);
    if (stopping_.stop_requested()) return;
    const auto facts = load();
    if (facts) break;
    if (stopping_.stop_requested()) return;
    log::error("{}: its worker cannot start again: {}", label_of(options_), facts.error().message);
    set_fault(Error{Errc::unavailable, "its worker ended, and cannot start again: " + facts.error().message});
  }
  set_fault(std::nullopt);
}

void Supervisor::sleep_for(Duration duration) {
  const TimePoint end = Clock::now() + duration;
  for (TimePoint now = Clock::now(); now < end && !stopping_.stop_requested(); now = Clock::now()) {
    pollfd watched{mailbox_->descriptor(), POLLIN};
    poll(&watched, 1, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(end - now).count()));
    mailbox_->run_all();
  }
}

void Supervisor::set_fault(std::optional<Error> fault) {
  if (fault) {
    for (const Call& call : std::exchange(unread_, {})) call.sink->complete(Failure{*fault});
  }
  if (!source_) return;
  source_->withdraw(*mailbox_);
  source_->set_fault(*mailbox_, std::move(fault));
}

}  // namespace portico::python
