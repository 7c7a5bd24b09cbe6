#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/result.h"
#include "client/client.h"
#include "tuning/load.h"

namespace portico::tuning {

/// A model on a server, with as many connections as there have been calls at once. Callable from any thread.
class Endpoint {
 public:
  explicit Endpoint(client::ModelUrl url, client::Options options = {});

  auto metadata() const -> Result<client::ModelMetadata>;

  /// Whether the server lists that extension. Every server takes JSON.
  auto takes_binary_tensors() const -> bool;

  /// Fails unless the reply holds outputs.
  auto answer(const client::Body& request) -> Result<std::vector<NamedTensor>>;

  /// Its replies are not decoded, which would cost more than some models do. `request` must outlive it.
  auto sender(const client::Body& request) -> Send;

 private:
  auto call(const client::Body& request) -> Result<client::Body>;
  auto take_client() -> Result<std::unique_ptr<client::Client>>;

  client::ModelUrl url_;
  client::Options options_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<client::Client>> idle_;
};

}  // namespace portico::tuning
