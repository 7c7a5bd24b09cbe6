#include "transport/transport.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <future>
#include <list>
#include <memory>
#include <new>
#include <unordered_map>
#include <utility>

#include <absl/cleanup/cleanup.h>

#include "base/log.h"
#include "transport/connection.h"
#include "transport/listener.h"

namespace portico::transport {
namespace {

using namespace std::chrono_literals;

/// Connections get their turn after this many are accepted.
constexpr int most_accepted_per_turn = 64;

/// A listener that cannot accept rests this long, since trying again at once would spin.
constexpr Duration accept_pause = 10ms;

/// How many connections are open, or on their way to a loop.
using Headcount = std::atomic<std::size_t>;

/// A loop and the connections that live on it. Only `loop` and `await_empty` are for other threads.
class Shard {
 public:
  auto loop() -> EventLoop& { return loop_; }

  void adopt(Socket socket, const Services& services, const TlsContext* tls, Headcount& headcount) {
    auto connection =
        std::make_shared<Connection>(std::move(socket), loop_, services, tls, [this, &headcount](Connection& closed) {
          --headcount;
          forget(closed);
        });
    connections_.emplace(connection.get(), connection);
    connection->start();
  }

  void drain() {
    draining_ = true;
    for_each(&Connection::drain);
    report_if_empty();
  }

  void drain_idle() { for_each(&Connection::drain_if_idle); }
  void close_all() { for_each(&Connection::close); }

  void await_empty(TimePoint deadline) { emptied_.get_future().wait_until(deadline); }

 private:
  void for_each(void (Connection::*action)()) {
    // A copy, since a connection that closes leaves the map.
    for (const auto& entry : auto{connections_}) (*entry.second.*action)();
  }

  void forget(Connection& connection) {
    connections_.erase(&connection);
    report_if_empty();
  }

  void report_if_empty() {
    if (connections_.empty() && std::exchange(draining_, false)) emptied_.set_value();
  }

  EventLoop loop_;
  std::unordered_map<Connection*, std::shared_ptr<Connection>> connections_;
  std::promise<void> emptied_;
  bool draining_ = false;
};

struct Port {
  Listener listener;
  const Services* services;
  const Services* surplus_services;
  EventLoop& loop;
  EventLoop::Watch watch{loop, listener.socket.get()};
  EventLoop::Timer pause{loop};
};

}  // namespace

class Transport::Impl {
 public:
  Impl(Services services, unsigned threads) : services_{std::move(services)}, shards_(threads) {}

  auto listen(const Address& wanted, const Router* routes) -> Result<Address> {
    PORTICO_ASSIGN(Listener listener, Listener::open(wanted));
    Address address = listener.address;
    Services& services = services_by_port_.emplace_back(services_);
    if (routes) services.router = *routes;
    services.port = address.port;
    services.protocols = wanted.protocols;
    Services& surplus_services = services_by_port_.emplace_back(services);
    surplus_services.is_surplus = true;
    home().post([this, listener = std::move(listener), &services, &surplus_services] mutable {
      accept(ports_.emplace_back(std::move(listener), &services, &surplus_services, home()));
    });
    return address;
  }

  auto open_connections() const -> std::size_t { return admitted_ + surplus_; }

  void drain(TimePoint deadline) {
    if (std::exchange(has_drained_, true)) return;
    home().post([this] {
      for (Port& port : ports_) close(port);
      // Posted from here, so that each shard has first adopted every socket sent its way.
      for (Shard& shard : shards_) shard.loop().post([&shard] { shard.drain(); });
      stopped_accepting_.set_value();
    });
    stopped_accepting_.get_future().wait();
    for (Shard& shard : shards_) shard.await_empty(deadline);
    for (Shard& shard : shards_) shard.loop().post([&shard] { shard.close_all(); });
    for (Shard& shard : shards_) shard.loop().finish();
  }

 private:
  enum class Accepted { one, none_waits, cannot };

  auto home() -> EventLoop& { return shards_.front().loop(); }

  // NOLINTNEXTLINE(bugprone-exception-escape): a server that cannot even rest must end, rather than go deaf.
  void accept(Port& port) noexcept {
    const auto again = [this, &port] { accept(port); };
    try {
      Accepted last = Accepted::one;
      for (int count = 0; count < most_accepted_per_turn && last == Accepted::one; ++count) last = accept_one(port);
      if (last != Accepted::cannot) {
        port.watch.when_readable(again);
        return;
      }
    } catch (const std::bad_alloc&) {
      log::error("a connection was not taken for lack of memory");
    }
    port.pause.set(Clock::now() + accept_pause, again);
  }

  auto accept_one(Port& port) -> Accepted {
    const std::size_t most = services_.limits.max_connections;
    const bool is_surplus = admitted_ >= most;
    if (is_surplus && surplus_ >= most_surplus(most)) {
      make_room("--max-connections is reached");
      return Accepted::cannot;
    }

    Shard& shard = shards_[accepted_ % shards_.size()];
    auto socket = port.listener.accept();
    if (!socket) {
      if (socket.error() == Socket::would_block) return Accepted::none_waits;
      make_room(std::make_error_code(socket.error()).message());
      return Accepted::cannot;
    }

    if (is_surplus) make_room("--max-connections is reached");
    Headcount& headcount = is_surplus ? surplus_ : admitted_;
    ++headcount;
    absl::Cleanup uncount = [&headcount] { --headcount; };
    ++accepted_;
    shard.loop().post([&shard, socket = *std::move(socket),
                       services = is_surplus ? port.surplus_services : port.services,
                       tls = port.listener.address.tls.get(),
                       &headcount] mutable { shard.adopt(std::move(socket), *services, tls, headcount); });
    std::move(uncount).Cancel();
    return Accepted::one;
  }

  static auto most_surplus(std::size_t max_connections) -> std::size_t { return std::max(max_connections / 8, 16UZ); }

  /// Connections that have long been idle give way to those that cannot get in.
  void make_room(std::string_view reason) {
    const TimePoint now = Clock::now();
    if (now < next_sweep_) return;
    next_sweep_ = now + 1s;
    for (Shard& shard : shards_) shard.loop().post([&shard] { shard.drain_idle(); });
    if (now < next_warning_) return;
    next_warning_ = now + 1min;
    log::warning("cannot take more than the {} connections that are open: {}", admitted_.load(), reason);
  }

  /// A client whose connection waits to be accepted may have sent its request already.
  void close(Port& port) {
    port.listener.stop_queueing();
    while (accept_one(port) == Accepted::one) {
    }
    port.watch.cancel();
    port.pause.cancel();
    port.listener.socket = {};
  }

  Services services_;
  std::list<Services> services_by_port_;
  Headcount admitted_ = 0;
  Headcount surplus_ = 0;
  std::deque<Shard> shards_;
  std::promise<void> stopped_accepting_;
  bool has_drained_ = false;

  // On the first loop.
  std::list<Port> ports_;
  std::size_t accepted_ = 0;
  TimePoint next_sweep_;
  TimePoint next_warning_;
};

Transport::Transport(const Services& services, unsigned threads) : impl_{std::make_unique<Impl>(services, threads)} {}
Transport::~Transport() { drain(Clock::now()); }  // NOLINT(bugprone-exception-escape): threads must not outlive it.

auto Transport::listen(const Address& address, const Router* routes) -> Result<Address> {
  return impl_->listen(address, routes);
}

auto Transport::open_connections() const -> std::size_t { return impl_->open_connections(); }

void Transport::drain(TimePoint deadline) { impl_->drain(deadline); }

}  // namespace portico::transport
