#pragma once

// Where the files that describe a model are.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backend/engine.h"
#include "base/result.h"
#include "repository/model_file.h"

namespace portico {

inline constexpr std::string_view settings_file = "portico.yaml";
inline constexpr std::string_view labels_file = "labels.txt";
inline constexpr std::string_view config_file = "config.json";
inline constexpr std::string_view processor_file = "preprocessor_config.json";

/// The folders whose files describe one model, nearest first: a version's before the model's.
struct ModelFolders {
  std::vector<Listing> listings;
  std::optional<std::string> note;  ///< For the model's owner, if there are none and that may be a surprise.

  /// The nearest file of that relative path, even if it is a broken link.
  auto find(const std::filesystem::path& name) const -> std::optional<std::filesystem::path>;
};

/// None if the file is merely one of several models in its folder.
auto folders_of(const ModelFile& file) -> ModelFolders;

/// Where the files that describe a model in `folder` could be, whether or not they are.
auto companion_paths(std::filesystem::path folder) -> std::vector<std::filesystem::path>;

/// The subfolders, best first, where a model laid out as on the Hugging Face Hub, or for Triton, has its exports.
auto export_folders(const std::filesystem::path& folder) -> std::vector<std::filesystem::path>;

/// A link keeps its own name; "." and ".." take that of the folder they mean.
auto name_of_folder(std::filesystem::path folder) -> std::string;

auto version_of_folder(const std::filesystem::path& folder) -> std::optional<std::int64_t>;

}  // namespace portico
