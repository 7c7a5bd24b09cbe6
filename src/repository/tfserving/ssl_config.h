#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/result.h"

namespace portico::tfserving {

/// PEM texts.
struct SslConfig {
  std::string server_cert;
  std::string server_key;
  std::optional<std::string> custom_ca;  ///< Only if clients are to be verified.
};

auto read_ssl_config(const std::filesystem::path& file) -> Result<SslConfig>;

}  // namespace portico::tfserving
