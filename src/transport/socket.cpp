#include "transport/socket.h"

#include <algorithm>
#include <array>
#include <cerrno>

#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

namespace portico::transport {
namespace {

void set_option(int socket, int level, int name, int value) { setsockopt(socket, level, name, &value, sizeof value); }

auto transfer_of(ssize_t outcome) -> Socket::Transfer {
  if (outcome < 0) return std::unexpected{static_cast<std::errc>(errno)};
  return outcome;
}

}  // namespace

Socket::Socket(Descriptor descriptor) : descriptor_{std::move(descriptor)} {
  set_option(number(), IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(number(), SOL_SOCKET, SO_KEEPALIVE, 1);
}

auto Socket::receive(MutableBytes space, bool only_count) const -> Transfer {
  return transfer_of(recv(number(), space.data(), space.size(), only_count ? MSG_TRUNC : 0));
}

auto Socket::send(std::span<const Bytes> parts) const -> Transfer {
  if (parts.size() == 1) return transfer_of(::send(number(), parts[0].data(), parts[0].size(), MSG_NOSIGNAL));
  std::array<iovec, most_parts> vectors{};
  parts = parts.first(std::min(parts.size(), most_parts));
  std::ranges::transform(parts, vectors.begin(),
                         [](Bytes part) { return iovec{const_cast<std::byte*>(part.data()), part.size()}; });
  const msghdr message{.msg_iov = vectors.data(), .msg_iovlen = parts.size()};
  return transfer_of(sendmsg(number(), &message, MSG_NOSIGNAL));
}

void Socket::set_low_watermark(int bytes) const { set_option(number(), SOL_SOCKET, SO_RCVLOWAT, bytes); }

void Socket::stop_sending() const { shutdown(number(), SHUT_WR); }

auto Socket::unsent_bytes() const -> std::size_t {
  int unsent = 0;
  return ioctl(number(), SIOCOUTQNSD, &unsent) == 0 ? unsent : 0;
}

auto Socket::peer() const -> std::string {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  if (getpeername(number(), address, &size) == 0 && storage.ss_family != AF_UNIX) {
    getnameinfo(address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  }
  return host.data();
}

}  // namespace portico::transport
