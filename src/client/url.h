#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace portico::client {

/// Where a model is served.
struct ModelUrl {
  std::string host;
  std::uint16_t port = 80;
  std::string name;     ///< Empty if the URL names only the server.
  std::string version;  ///< Empty for the server's choice.
  bool uses_tls = false;

  /// "example.org:8000" or "[::1]:8000".
  auto authority() const -> std::string;

  /// "/v2/models/NAME[/versions/N]".
  auto path() const -> std::string;

  auto operator==(const ModelUrl&) const -> bool = default;
};

/// Whether `text` starts with a scheme, supported or not.
auto is_url(std::string_view text) -> bool;

/// Reads `http[s]://HOST[:PORT][/v2/models/NAME[/versions/N][/infer]]`.
auto parse_url(std::string_view text) -> Result<ModelUrl>;

/// Percent-encodes one segment of a path, or one value of a query.
auto url_encode(std::string_view text) -> std::string;

}  // namespace portico::client
