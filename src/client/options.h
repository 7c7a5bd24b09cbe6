#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/clock.h"

namespace portico::client {

struct Timeouts {
  Duration connect = std::chrono::seconds{10};
  Duration answer = std::chrono::minutes{10};  ///< From a request's first byte to its reply's last.
};

/// Paths of PEM files, for an https URL.
struct TlsFiles {
  std::optional<std::string> authorities;  ///< Trusted in place of the system's.
  std::optional<std::string> certificate;  ///< The client's own, for a server that asks.
  std::optional<std::string> key;          ///< By default, it is in the certificate's file.
};

struct Options {
  Timeouts timeouts;
  std::string api_key;  ///< Empty for none.
  TlsFiles tls;
};

}  // namespace portico::client
