#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/result.h"

namespace portico::transport {

struct Pem {
  std::string origin;  ///< For messages, such as "--tls-key 'server.key'".
  std::string text;

  auto operator==(const Pem&) const -> bool = default;
};

/// What a TLS server shows its clients, and asks of them.
struct Credentials {
  Pem certificate;  ///< The server's own, then any that lead to its authority.
  Pem key;
  std::optional<Pem> client_authorities;  ///< If set, each client must show a certificate that one of these signed.

  auto operator==(const Credentials&) const -> bool = default;
};

/// Reads them as they are now.
using CredentialSource = std::function<Result<Credentials>()>;

}  // namespace portico::transport
