#pragma once

// Telling that files have changed, without reading them. Links are followed, so swapping one counts as a change.

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

namespace portico {

/// Differs whenever a file that it covers is written, replaced, added or removed.
using Stamp = std::size_t;

/// Covers all of a folder, or a model file and the files beside it that may hold its weights.
auto stamp_version(const std::filesystem::path& place) -> Stamp;

/// Covers `settings`, the files named and, of the folders named, their listings and text files.
auto stamp_outline(std::span<const std::filesystem::path> paths, std::string_view settings) -> Stamp;

/// Follows some files from one look to the next.
class Settling {
 public:
  /// Whether they have stopped changing.
  auto observe(Stamp stamp) -> bool {
    const bool is_settled = last_ == stamp;
    last_ = stamp;
    return is_settled;
  }

  auto last() const -> std::optional<Stamp> { return last_; }

 private:
  std::optional<Stamp> last_;
};

}  // namespace portico
