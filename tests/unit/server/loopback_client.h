#pragma once

// Clients that call any route or method by its name, each on a connection of its own.

#include <array>
#include <cstdint>
#include <format>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <arpa/inet.h>
#include <nghttp2/nghttp2.h>
#include <sys/socket.h>
#include <unistd.h>

namespace portico::testing {

using Fields = std::map<std::string, std::string>;

class LoopbackSocket {
 public:
  explicit LoopbackSocket(std::uint16_t port) {
    const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      throw std::runtime_error{"cannot connect"};
    }
  }
  ~LoopbackSocket() { close(socket_); }

  void send(std::string_view text) const { ::send(socket_, std::to_address(text.begin()), text.size(), MSG_NOSIGNAL); }

  auto receive() const -> std::string {
    std::array<char, 4096> piece{};
    const ssize_t size = read(socket_, piece.data(), piece.size());
    if (size <= 0) throw std::runtime_error{"the server hung up"};
    return {piece.data(), static_cast<std::size_t>(size)};
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
};

/// The status of the first reply to a head with no body after it.
inline auto http1_status(std::uint16_t port, std::string_view method, std::string_view path, const Fields& fields)
    -> int {
  std::string head = std::format("{} {} HTTP/1.1\r\nHost: localhost\r\n", method, path);
  for (const auto& [name, value] : fields) head += std::format("{}: {}\r\n", name, value);
  const LoopbackSocket socket{port};
  socket.send(head + "\r\n");
  return std::stoi(socket.receive().substr(std::string_view{"HTTP/1.1 "}.size()));
}

class Http2Call {
 public:
  Http2Call(std::uint16_t port, const std::string& method, const std::string& path, Fields fields, std::string body)
      : socket_{port}, body_{std::move(body)} {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_client_new(&session_, callbacks, this);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, nullptr, 0);

    fields.insert({{":method", method}, {":path", path}, {":scheme", "http"}, {":authority", "localhost"}});
    const auto raw = [](const std::string& text) {
      return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    };
    std::vector<nghttp2_nv> pairs;
    for (const auto& [name, value] : fields) pairs.push_back({raw(name), raw(value), name.size(), value.size()});
    const nghttp2_data_provider2 provider{.read_callback = give_body};
    nghttp2_submit_request2(session_, nullptr, pairs.data(), pairs.size(), &provider, nullptr);
  }
  ~Http2Call() { nghttp2_session_del(session_); }

  /// Waits for a header or trailer of the reply.
  auto await(const std::string& name) -> int {
    while (!heard_.contains(name)) {
      std::string output;
      const std::uint8_t* data = nullptr;
      while (const auto size = nghttp2_session_mem_send2(session_, &data)) output.append(data, data + size);
      socket_.send(output);
      const std::string input = socket_.receive();
      nghttp2_session_mem_recv2(session_, reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
    }
    return std::stoi(heard_.at(name));
  }

 private:
  static auto on_header(nghttp2_session*, const nghttp2_frame*, const std::uint8_t* name, std::size_t name_size,
                        const std::uint8_t* value, std::size_t value_size, std::uint8_t, void* self) -> int {
    static_cast<Http2Call*>(self)->heard_[{name, name + name_size}] = {value, value + value_size};
    return 0;
  }

  static auto give_body(nghttp2_session*, std::int32_t, std::uint8_t* space, std::size_t size, std::uint32_t* flags,
                        nghttp2_data_source*, void* self) -> nghttp2_ssize {
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<nghttp2_ssize>(static_cast<Http2Call*>(self)->body_.copy(reinterpret_cast<char*>(space), size));
  }

  LoopbackSocket socket_;
  std::string body_;
  nghttp2_session* session_ = nullptr;
  Fields heard_;
};

/// `message` must be under 256 bytes.
inline auto grpc_status(std::uint16_t port, const std::string& path, Fields metadata, const std::string& message = "")
    -> int {
  metadata["content-type"] = "application/grpc";
  const std::string framed = std::string(4, '\0') + static_cast<char>(message.size()) + message;
  return Http2Call{port, "POST", path, std::move(metadata), framed}.await("grpc-status");
}

}  // namespace portico::testing
