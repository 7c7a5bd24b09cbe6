#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "client/options.h"
#include "client/url.h"

namespace portico::client {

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
  Connection(const ModelUrl& server, Options options);
  ~Connection();

  auto get(std::string_view target) -> Result<HttpReply>;
  auto post(std::string_view target, const Body& body) -> Result<HttpReply>;

 private:
  class Socket;
  std::unique_ptr<Socket> socket_;
};

}  // namespace portico::client
