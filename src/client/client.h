#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "base/result.h"
#include "client/connection.h"
#include "client/messages.h"
#include "client/url.h"

namespace portico::client {

/// Asks for each row's best classes in place of the outputs.
struct Top {
  std::size_t count = 1;
  std::optional<std::string> output;  ///< By default, the server's choice.
};

/// Calls one model over REST. An error may hold the server's own words, so escape it before it reaches a terminal.
class Client {
 public:
  explicit Client(const ModelUrl& url, Options options = {})
      : path_{url.path()}, connection_{url, std::move(options)} {}

  auto metadata() -> Result<ModelMetadata>;
  auto infer(const Body& request, const std::optional<Top>& top = {}) -> Result<Body>;

 private:
  std::string path_;
  Connection connection_;
};

}  // namespace portico::client
