#include "transport/event_loop.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <new>
#include <system_error>
#include <utility>

#include <absl/time/time.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "base/check.h"
#include "base/log.h"

namespace portico::transport {
namespace {

constexpr int most_events_per_turn = 128;

/// Each model that a request passes through takes a round, and so does its reply. Too many could starve the sockets.
constexpr int most_rounds = 8;

thread_local const EventLoop* current = nullptr;

auto must(int outcome) -> int {
  if (outcome < 0) throw std::system_error{errno, std::system_category(), "cannot start an I/O thread"};
  return outcome;
}

void run_task(Task& task) try { task(); } catch (const std::bad_alloc&) {
  log::error("a request was dropped for lack of memory");
}

}  // namespace

EventLoop::EventLoop()
    : epoll_{must(epoll_create1(EPOLL_CLOEXEC))},
      mail_{Descriptor{must(eventfd(0, EFD_CLOEXEC))}},
      alarm_{must(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC))} {
  const auto listen = [this](int descriptor, void* source) {
    epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.ptr = source}};  // On edges, so neither need be read.
    must(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event));
  };
  listen(mail_.descriptor(), &mail_);
  listen(alarm_.get(), &alarm_);
  thread_ = std::thread{[this] { run(); }};
}

auto EventLoop::is_current() const -> bool { return current == this; }

void EventLoop::post(Task task) {
  if (is_current()) {
    deferred_.push_back(std::move(task));
  } else {
    mail_.post(std::move(task));
  }
}

void EventLoop::finish() {
  if (!thread_.joinable()) return;
  post([this] { is_finishing_ = true; });
  thread_.join();
}

void EventLoop::run() {
  pthread_setname_np(pthread_self(), "portico-io");
  current = this;
  std::array<epoll_event, most_events_per_turn> events{};
  while (!is_finishing_ || has_tasks() || watches_ > 0 || !timers_.empty()) {
    const int ready = epoll_wait(epoll_.get(), events.data(), events.size(), has_tasks() ? 0 : -1);
    handle(std::span{events}.first(std::max(ready, 0)));
    end_turn();
  }
}

/// Sockets go before timers, so that a request which came in time is not taken for silence.
void EventLoop::handle(std::span<epoll_event> events) {
  const auto came_from = [events](const void* source) {
    return std::ranges::contains(events, source,
                                 [](const epoll_event& event) -> const void* { return event.data.ptr; });
  };
  const bool has_mail = came_from(&mail_) || events.size() == most_events_per_turn;  // It may not have fitted.
  const auto rang_at = came_from(&alarm_) ? std::optional{Clock::now()} : std::nullopt;

  for (unhandled_ = events; !unhandled_.empty();) {
    const epoll_event event = unhandled_.front();
    unhandled_ = unhandled_.subspan(1);
    void* source = event.data.ptr;
    if (source && source != &mail_ && source != &alarm_) static_cast<Watch*>(source)->on_ready(event.events);
  }
  if (has_mail) mail_.move_to(deferred_);  // Behind this thread's own, so that tasks run in the order of posting.
  if (rang_at) ring_timers(*rang_at);
}

void EventLoop::ring_timers(TimePoint now) {
  // A task may set its timer to a time that has passed, which must wait for the next turn.
  for (auto left = timers_.size(); left > 0 && !timers_.empty() && timers_.begin()->first <= now; --left) {
    Task task = timers_.begin()->second->take();
    run_task(task);
  }
  rings_at_ = never;
  if (!timers_.empty()) ring_by(timers_.begin()->first);
}

void EventLoop::ring_by(TimePoint time) {
  if (time >= rings_at_) return;
  rings_at_ = time;
  const Duration since_start = std::max(time.time_since_epoch(), Duration{1});  // 0 disarms.
  const itimerspec setting{.it_value = absl::ToTimespec(absl::FromChrono(since_start))};
  timerfd_settime(alarm_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

void EventLoop::end_turn() {
  if (!long_tasks_.empty()) {
    run_task(long_tasks_.front());
    long_tasks_.pop_front();
  }
  for (int round = 0; round < most_rounds && !deferred_.empty(); ++round) {
    running_.swap(deferred_);
    for (Task& task : running_) run_task(task);
    running_.clear();
  }
}

void EventLoop::Watch::when_readable(Task task) {
  set_interest(interest_ | EPOLLIN);
  on_readable_ = std::move(task);
}

void EventLoop::Watch::when_writable(Task task) {
  set_interest(interest_ | EPOLLOUT);
  on_writable_ = std::move(task);
}

void EventLoop::Watch::cancel() {
  set_interest(0);
  // Last, since either may own this.
  const std::array dropped{std::exchange(on_readable_, nullptr), std::exchange(on_writable_, nullptr)};
}

void EventLoop::Watch::on_ready(std::uint32_t events) {
  const auto due = [events](Task& task, std::uint32_t wanted) {
    return (events & (wanted | EPOLLERR | EPOLLHUP)) != 0 ? std::exchange(task, nullptr) : nullptr;
  };
  // The next read is usually awaited at once, and room to write seldom is.
  set_interest((on_readable_ ? EPOLLIN : 0U) | (on_writable_ && (events & EPOLLOUT) == 0 ? EPOLLOUT : 0U));
  for (Task& task : std::array{due(on_writable_, EPOLLOUT), due(on_readable_, EPOLLIN)}) {
    if (task) run_task(task);
  }
}

/// With no events the socket leaves epoll, which would otherwise go on reporting a hang-up.
void EventLoop::Watch::set_interest(std::uint32_t events) {
  if (events == interest_) return;
  int change = EPOLL_CTL_MOD;
  if (interest_ == 0) change = EPOLL_CTL_ADD;
  if (events == 0) change = EPOLL_CTL_DEL;
  epoll_event event{.events = events, .data = {.ptr = this}};
  if (epoll_ctl(loop_.epoll_.get(), change, socket_, &event) < 0) {
    PORTICO_CHECK(change == EPOLL_CTL_ADD && (errno == ENOMEM || errno == ENOSPC));
    throw std::bad_alloc{};
  }
  interest_ = events;
  if (change == EPOLL_CTL_ADD) ++loop_.watches_;
  if (change != EPOLL_CTL_DEL) return;
  --loop_.watches_;
  for (epoll_event& later : loop_.unhandled_) {
    if (later.data.ptr == this) later.data.ptr = nullptr;
  }
}

void EventLoop::Timer::set(TimePoint time, Task task) {
  const Task dropped = take();
  place_ = loop_.timers_.emplace(time, this);
  task_ = std::move(task);
  loop_.ring_by(time);
}

auto EventLoop::Timer::take() -> Task {
  if (const auto place = std::exchange(place_, std::nullopt)) loop_.timers_.erase(*place);
  return std::exchange(task_, nullptr);
}

}  // namespace portico::transport
