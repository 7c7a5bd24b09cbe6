#pragma once

#include <algorithm>
#include <filesystem>
#include <format>
#include <vector>

#include <unistd.h>

namespace portico::testing {

/// A folder that does not exist yet, and is removed afterwards.
struct ScratchFolder {
  ScratchFolder() = default;
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path); }

  auto files() const -> std::vector<std::filesystem::path> {
    if (!std::filesystem::is_directory(path)) return {};
    std::vector<std::filesystem::path> all{std::from_range, std::filesystem::directory_iterator{path}};
    std::ranges::sort(all);
    return all;
  }

  std::filesystem::path path = std::filesystem::temp_directory_path() / std::format("portico-compiled-{}", getpid());
};

}  // namespace portico::testing
