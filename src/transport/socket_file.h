#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include <sys/types.h>

#include "base/result.h"

namespace portico::transport {

/// The file of a Unix socket that has been bound. It is removed on destruction, unless another has taken its place.
class SocketFile {
 public:
  /// Removes a socket that nothing listens on, as a killed server leaves. Anything else at `path` is a failure.
  static auto make_way(const std::string& path) -> Result<void>;

  explicit SocketFile(const std::string& path);
  SocketFile(const SocketFile&) = delete;
  auto operator=(const SocketFile&) -> SocketFile& = delete;
  ~SocketFile();

 private:
  auto identity() const -> std::optional<std::pair<dev_t, ino_t>>;

  std::filesystem::path path_;
  std::optional<std::pair<dev_t, ino_t>> identity_;
};

}  // namespace portico::transport
