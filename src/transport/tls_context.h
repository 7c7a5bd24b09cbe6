#pragma once

#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>

#include "base/result.h"
#include "transport/credentials.h"

struct ssl_ctx_st;

namespace portico::transport {

/// A server's TLS set-up, which follows its credentials as they change. Callable from any thread.
class TlsContext {
 public:
  using Handle = std::shared_ptr<ssl_ctx_st>;

  /// Fails if the credentials cannot be used. Later ones that cannot are logged, and the last good ones stay.
  static auto open(CredentialSource source) -> Result<std::shared_ptr<const TlsContext>>;

  TlsContext(CredentialSource source, Credentials first, Handle handle);

  /// For a new connection, which keeps it to its end.
  auto current() const -> Handle;

 private:
  void follow(const std::stop_token& stop, const CredentialSource& source, Result<Credentials> tried);
  void renew(const Result<Credentials>& credentials);

  mutable std::mutex mutex_;
  Handle handle_;
  std::jthread follower_;
};

}  // namespace portico::transport
