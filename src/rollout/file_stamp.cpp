#include "rollout/file_stamp.h"

#include <algorithm>
#include <array>
#include <string>
#include <system_error>
#include <vector>

#include <absl/hash/hash.h>
#include <absl/strings/ascii.h>
#include <sys/stat.h>

namespace portico {
namespace {

namespace fs = std::filesystem;

/// Bounds the cost of a look at a folder that holds a data set or a loop of links.
constexpr std::size_t most_entries = 10'000;
constexpr int deepest = 4;

constexpr auto text_extensions = std::to_array<std::string_view>({".json", ".pbtxt", ".txt", ".yaml", ".yml"});
constexpr auto weight_extensions = std::to_array<std::string_view>({".bias", ".bin", ".pdiparams"});

auto has_extension(const fs::path& path, std::span<const std::string_view> extensions) -> bool {
  return std::ranges::contains(extensions, absl::AsciiStrToLower(path.extension().native()));
}

/// Other formats use their own stem. An ONNX file may give its weights any name, and these are the exporters' habits.
/// Counting every neighbour would make a growing log reload the model.
auto may_hold_weights(const fs::path& file, const fs::path& model) -> bool {
  if (model.extension() != ".onnx") return file.stem() == model.stem() && has_extension(file, weight_extensions);
  const std::string name = file.filename();
  return has_extension(file, weight_extensions) || file.extension().native().contains("data") ||
         (file.extension() != ".onnx" &&
          (name.contains("weight") || name.contains("onnx_") || name.contains("_attr_")));
}

class Stamper {
 public:
  auto stamp() const -> Stamp { return stamp_; }

  void add_name(const fs::path& path) { stamp_ += absl::HashOf(path.native()); }

  /// Says whether it is a folder. The change time also tells of a copy that kept the old modification time.
  auto add(const fs::path& path) -> bool {
    struct stat file{};
    if (::stat(path.c_str(), &file) != 0 || S_ISDIR(file.st_mode)) {
      stamp_ += absl::HashOf(path.native(), file.st_mode);
      return S_ISDIR(file.st_mode);
    }
    stamp_ += absl::HashOf(path.native(), file.st_ino, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec,
                           file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
    return false;
  }

  void add_tree(const fs::path& folder, int depth) {
    for (const fs::path& entry : entries_of(folder)) {
      if (add(entry) && depth < deepest) add_tree(entry, depth + 1);
    }
  }

  /// Without those that editors, copy tools and Python keep for themselves.
  auto entries_of(const fs::path& folder) -> std::vector<fs::path> {
    std::vector<fs::path> entries;
    std::error_code error;
    for (fs::directory_iterator entry{folder.empty() ? "." : folder, error};
         !error && entry != end(entry) && seen_++ < most_entries; entry.increment(error)) {
      const std::string name = entry->path().filename();
      if (!name.starts_with('.') && name != "__pycache__") entries.push_back(entry->path());
    }
    return entries;
  }

 private:
  Stamp stamp_ = 0;  // A sum, since a folder lists in no set order.
  std::size_t seen_ = 0;
};

}  // namespace

auto stamp_version(const fs::path& place) -> Stamp {
  Stamper stamper;
  if (stamper.add(place)) {
    stamper.add_tree(place, 1);
    return stamper.stamp();
  }
  for (const fs::path& sibling : stamper.entries_of(place.parent_path())) {
    if (may_hold_weights(sibling, place)) stamper.add(sibling);
  }
  return stamper.stamp();
}

auto stamp_outline(std::span<const fs::path> paths, std::string_view settings) -> Stamp {
  Stamper stamper;
  for (const fs::path& path : paths) {
    if (!stamper.add(path)) continue;
    for (const fs::path& entry : stamper.entries_of(path)) {
      if (has_extension(entry, text_extensions)) {
        stamper.add(entry);
      } else {
        stamper.add_name(entry);
      }
    }
  }
  return absl::HashOf(stamper.stamp(), settings);
}

}  // namespace portico
