#include "transport/listener.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <string>
#include <utility>

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <fcntl.h>
#include <linux/filter.h>
#include <netinet/tcp.h>

#include "base/text.h"

namespace portico::transport {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using TcpOrUnix = asio::generic::stream_protocol;
using Acceptor = asio::basic_socket_acceptor<TcpOrUnix>;

void listen_on(Acceptor& acceptor, const TcpOrUnix::endpoint& endpoint) {
  acceptor.open(endpoint.protocol());
  acceptor.set_option(Acceptor::reuse_address{true});
  acceptor.non_blocking(true);
  acceptor.bind(endpoint);
  acceptor.listen();
}

auto bind_file(Acceptor& acceptor, Listener& listener) -> Result<void> {
  const std::string& path = listener.address.socket_path;
  PORTICO_TRY(SocketFile::make_way(path));
  try {
    listen_on(acceptor, asio::local::stream_protocol::endpoint{path});
  } catch (const boost::system::system_error& error) {
    return invalid("cannot listen on the socket {}: {}; check --unix-socket", quote(path), error.code().message());
  }
  listener.file = std::make_unique<SocketFile>(path);
  return {};
}

auto bind_port(Acceptor& acceptor, Address& address) -> Result<void> try {
  const auto found = tcp::resolver{acceptor.get_executor()}.resolve(address.host, std::to_string(address.port));
  // A name with both kinds of address, such as localhost, is reached over IPv4 by more clients.
  const tcp::endpoint wanted =
      std::ranges::min(found, {}, [](const auto& entry) { return entry.endpoint().address().is_v6(); });
  listen_on(acceptor, wanted);
  tcp::endpoint bound;
  const TcpOrUnix::endpoint local = acceptor.local_endpoint();
  std::memcpy(bound.data(), local.data(), local.size());
  address.host = bound.address().to_string();
  address.port = bound.port();
  return {};
} catch (const boost::system::system_error& error) {
  if (error.code() == asio::error::address_in_use) {
    return fail(Errc::unavailable,
                "port {} on {} is in use; stop what holds it, or choose another with --port (0 picks a free one)",
                address.port, quote(address.host));
  }
  return invalid("cannot listen on {} port {}: {}; check --host and --port", quote(address.host), address.port,
                 error.code().message());
}

}  // namespace

auto Listener::open(const Address& wanted) -> Result<Listener> try {
  asio::io_context context;  // It never runs: Asio only finds the address and binds it.
  Acceptor acceptor{context};
  Listener listener{.address = wanted};
  PORTICO_TRY(wanted.socket_path.empty() ? bind_port(acceptor, listener.address) : bind_file(acceptor, listener));
  listener.socket = Descriptor{acceptor.release()};
  fcntl(listener.socket.get(), F_SETFD, FD_CLOEXEC);
  return listener;
} catch (const boost::system::system_error& error) {
  return fail(Errc::unavailable, "cannot open a socket: {}", error.code().message());
}

auto Listener::accept() const -> std::expected<Socket, std::errc> {
  while (true) {
    Descriptor client{accept4(socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
    if (client) return Socket{std::move(client)};
    const bool has_left = errno == ECONNABORTED || errno == EPROTO;
    if (!has_left) return std::unexpected{static_cast<std::errc>(errno)};
  }
}

void Listener::stop_queueing() {
  if (std::exchange(file, nullptr)) return;
  constexpr unsigned flags_offset = 13;  // In TCP's header.
  std::array<sock_filter, 4> drop_syn{{BPF_STMT(BPF_LD | BPF_B | BPF_ABS, flags_offset),
                                       BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, TH_SYN, 0, 1), BPF_STMT(BPF_RET | BPF_K, 0),
                                       BPF_STMT(BPF_RET | BPF_K, ~0U)}};
  const sock_fprog filter{drop_syn.size(), drop_syn.data()};
  setsockopt(socket.get(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter);
}

}  // namespace portico::transport
