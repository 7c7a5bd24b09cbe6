#pragma once

#include <array>
#include <cstdint>
#include <format>
#include <string>
#include <string_view>

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

namespace portico::testing {

/// The whole reply to a request with no body, such as "GET /v2". Empty if nothing listens.
inline auto ask_loopback(std::uint16_t port, std::string_view method_and_path) -> std::string {
  const int connection = socket(AF_INET, SOCK_STREAM, 0);
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const std::string request =
      std::format("{} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", method_and_path);
  std::string reply;
  if (connect(connection, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
      write(connection, request.data(), request.size()) > 0) {
    std::array<char, 4096> piece{};
    for (ssize_t size = 0; (size = read(connection, piece.data(), piece.size())) > 0;) reply.append(piece.data(), size);
  }
  close(connection);
  return reply;
}

}  // namespace portico::testing
