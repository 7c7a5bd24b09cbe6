#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "client/url.h"

namespace portico::client {

struct Timeouts {
  Duration connect = std::chrono::seconds{10};
  Duration answer = std::chrono::minutes{10};  ///< From a request's first byte to its reply's last.
};

/// JSON, and then any binary tensors.
struct Body {
  std::string bytes;
  std::size_t json_size = 0;

  auto json() const -> std::string_view { return std::string_view{bytes}.substr(0, json_size); }
  auto binary() const -> std::string_view { return std::string_view{bytes}.substr(json_size); }
};

struct HttpReply {
  unsigned status = 0;
  Body body;
};

/// Blocking HTTP/1.1 calls to one server, over a socket that is opened when needed and kept. For one thread at a time.
class Connection {
 public:
  Connection(const ModelUrl& server, Timeouts timeouts);
  ~Connection();

  auto get(std::string_view target) -> Result<HttpReply>;
  auto post(std::string_view target, const Body& body) -> Result<HttpReply>;

 private:
  class Socket;
  std::unique_ptr<Socket> socket_;
};

}  // namespace portico::client
