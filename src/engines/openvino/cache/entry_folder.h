#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/result.h"

namespace portico::vino {

/// Bytes kept on disk, by keys that `Digest` gave. Any threads and processes may share a folder, with no lock, and may
/// be killed at any moment. Each user has entries of their own in it, and no other file there is touched.
class EntryFolder {
 public:
  EntryFolder(std::filesystem::path path, std::size_t most_bytes);

  /// A copy of the entry, if there is one. Fails for one that is damaged, or that another user could have written.
  auto find(std::string_view key) const -> Result<std::optional<SharedBytes>>;

  /// Makes room by removing the entries that were used longest ago. Calls `make` only if the folder can be written to.
  auto store(std::string_view key, const std::function<std::string()>& make) const -> Result<void>;

 private:
  auto path_of(std::string_view key) const -> std::filesystem::path;
  void trim_to(std::size_t most_bytes) const;

  std::filesystem::path path_;
  std::size_t most_bytes_;
};

}  // namespace portico::vino
