#include "transport/transport.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <deque>
#include <future>
#include <list>
#include <memory>
#include <unordered_map>
#include <utility>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>

#include "base/log.h"
#include "base/text.h"
#include "transport/connection.h"
#include "transport/socket_file.h"

namespace portico::transport {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Acceptor = asio::basic_socket_acceptor<TcpOrUnix, EventLoop::AsioExecutor>;

/// A loop and the connections that live on it. Only `loop` and `await_empty` are for other threads.
class Shard {
 public:
  auto loop() -> EventLoop& { return loop_; }
  auto size() const -> std::size_t { return size_; }

  void adopt(Socket socket, const Services& services) {
    auto connection = std::make_shared<Connection>(std::move(socket), loop_, services,
                                                   [this](Connection& closed) { forget(closed); });
    connections_.emplace(connection.get(), connection);
    ++size_;
    connection->start();
  }

  void drain() {
    draining_ = true;
    for_each(&Connection::drain);
    report_if_empty();
  }

  void close_all() { for_each(&Connection::close); }

  void await_empty(TimePoint deadline) { emptied_.get_future().wait_until(deadline); }

 private:
  void for_each(void (Connection::*action)()) {
    // A copy, since a connection that closes leaves the map.
    for (const auto& entry : auto{connections_}) (*entry.second.*action)();
  }

  void forget(Connection& connection) {
    connections_.erase(&connection);
    --size_;
    report_if_empty();
  }

  void report_if_empty() {
    if (connections_.empty() && std::exchange(draining_, false)) emptied_.set_value();
  }

  EventLoop loop_;
  std::unordered_map<Connection*, std::shared_ptr<Connection>> connections_;
  std::atomic<std::size_t> size_ = 0;
  std::promise<void> emptied_;
  bool draining_ = false;
};

struct Listener {
  Acceptor acceptor;
  Timer pause;
  const Services* services;
  std::unique_ptr<SocketFile> file;
};

void listen_on(Acceptor& acceptor, const TcpOrUnix::endpoint& endpoint) {
  acceptor.open(endpoint.protocol());
  acceptor.set_option(Acceptor::reuse_address{true});
  acceptor.bind(endpoint);
  acceptor.listen();
}

auto bind_file(Listener& listener, const std::string& path) -> Result<Address> {
  PORTICO_TRY(SocketFile::make_way(path));
  try {
    listen_on(listener.acceptor, asio::local::stream_protocol::endpoint{path});
  } catch (const boost::system::system_error& error) {
    return invalid("cannot listen on the socket {}: {}; check --unix-socket", quote(path), error.code().message());
  }
  listener.file = std::make_unique<SocketFile>(path);
  return Address{.socket_path = path};
}

auto bind(Acceptor& acceptor, const std::string& host, std::uint16_t port) -> Result<Address> {
  try {
    const auto found = tcp::resolver{acceptor.get_executor()}.resolve(host, std::to_string(port));
    // A name with both kinds of address, such as localhost, is reached over IPv4 by more clients.
    const tcp::endpoint wanted =
        std::ranges::min(found, {}, [](const auto& entry) { return entry.endpoint().address().is_v6(); });
    listen_on(acceptor, wanted);
    tcp::endpoint bound;
    const TcpOrUnix::endpoint local = acceptor.local_endpoint();
    std::memcpy(bound.data(), local.data(), local.size());
    return Address{bound.address().to_string(), bound.port()};
  } catch (const boost::system::system_error& error) {
    if (error.code() == asio::error::address_in_use) {
      return fail(Errc::unavailable,
                  "port {} on {} is in use; stop what holds it, or choose another with --port (0 picks a free one)",
                  port, quote(host));
    }
    return invalid("cannot listen on {} port {}: {}; check --host and --port", quote(host), port,
                   error.code().message());
  }
}

}  // namespace

class Transport::Impl {
 public:
  Impl(const Services& services, unsigned threads) : services_{services}, shards_(threads) {}

  auto listen(const Address& wanted, const Router* routes) -> Result<Address> {
    Services& services = services_by_port_.emplace_back(services_);
    if (routes) services.router = *routes;
    services.protocols = wanted.protocols;
    Listener listener{Acceptor{home().executor()}, Timer{home().executor()}, &services};
    PORTICO_ASSIGN(Address address, wanted.socket_path.empty() ? bind(listener.acceptor, wanted.host, wanted.port)
                                                               : bind_file(listener, wanted.socket_path));
    address.protocols = wanted.protocols;
    services.port = address.port;
    home().post(
        [this, listener = std::move(listener)] mutable { accept(listeners_.emplace_back(std::move(listener))); });
    return address;
  }

  auto open_connections() const -> std::size_t {
    return std::ranges::fold_left(shards_, 0UZ, [](std::size_t sum, const Shard& shard) { return sum + shard.size(); });
  }

  void drain(TimePoint deadline) {
    if (std::exchange(has_drained_, true)) return;
    home().post([this] {
      for (Listener& listener : listeners_) {
        listener.file.reset();
        listener.acceptor.close();
        listener.pause.cancel();
      }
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
  auto home() -> EventLoop& { return shards_.front().loop(); }

  void accept(Listener& listener) {
    if (!listener.acceptor.is_open()) return;
    Shard& shard = shards_[accepted_++ % shards_.size()];
    listener.acceptor.async_accept(shard.loop().executor(), [this, &listener, &shard](error_code error, Socket socket) {
      if (!listener.acceptor.is_open()) return;
      if (error) {
        // Out of descriptors, most likely. Trying again at once would spin.
        log::warning("cannot accept a connection: {}", error.message());
        listener.pause.expires_after(std::chrono::milliseconds{250});
        listener.pause.async_wait([this, &listener](error_code) { accept(listener); });
        return;
      }
      shard.loop().post([services = listener.services, &shard, socket = std::move(socket)] mutable {
        shard.adopt(std::move(socket), *services);
      });
      accept(listener);
    });
  }

  Services services_;
  std::list<Services> services_by_port_;
  std::deque<Shard> shards_;
  std::list<Listener> listeners_;  // On the first loop.
  std::size_t accepted_ = 0;
  std::promise<void> stopped_accepting_;
  bool has_drained_ = false;
};

Transport::Transport(const Services& services, unsigned threads) : impl_{std::make_unique<Impl>(services, threads)} {}
Transport::~Transport() { drain(Clock::now()); }  // NOLINT(bugprone-exception-escape): threads must not outlive it.

auto Transport::listen(const Address& address, const Router* routes) -> Result<Address> {
  return impl_->listen(address, routes);
}

auto Transport::open_connections() const -> std::size_t { return impl_->open_connections(); }

void Transport::drain(TimePoint deadline) { impl_->drain(deadline); }

}  // namespace portico::transport
