#include "repository/folders.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "base/text.h"
#include "repository/json_file.h"

namespace portico {
namespace {

namespace fs = std::filesystem;

auto is_present(const fs::path& path) -> bool {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

/// By name, since the file system's ".." would leave a linked folder for its target's parent.
auto parent_of(const fs::path& folder) -> fs::path { return (folder / "..").lexically_normal(); }

/// A folder of models may have a config.json too, which lists them.
auto describes_one_model(const fs::path& folder) -> bool {
  if (is_present(folder / settings_file) || is_present(folder / processor_file)) return true;
  const auto config = read_json_object(folder / config_file);
  return config && !config->contains("model_config_list");
}

auto is_export_folder(const fs::path& folder) -> bool {
  return std::ranges::contains(export_folders(parent_of(folder)), fs::path{name_of_folder(folder)},
                               &fs::path::filename);
}

}  // namespace

auto ModelFolders::find(const fs::path& name) const -> std::optional<fs::path> {
  for (const Listing& listing : listings) {
    if (is_present(listing.path / name)) return listing.path / name;
  }
  return std::nullopt;
}

auto folders_of(const ModelFile& file) -> ModelFolders {
  ModelFolders folders;
  const auto add = [&](const fs::path& folder) {
    folders.listings.push_back(list_folder(folder).value_or(Listing{.path = folder}));
  };
  std::error_code ignored;
  const bool is_folder = file.format == Format::saved_model || fs::is_directory(file.path, ignored);
  fs::path folder = is_folder ? file.path : file.path.parent_path();
  if (folder.empty()) folder = ".";
  add(folder);

  // All files in an export's folder, such as its quantised forms, are the same model.
  if (is_export_folder(folder)) {
    add(folder = parent_of(folder));
  } else if (!is_folder && !is_model_of(folders.listings.front(), file.path)) {
    return {.note = folders.find(settings_file).transform([&](const fs::path& settings) {
      return std::format("{} is not applied to {}, one of several models there; give each a folder of its own",
                         quote(settings.native()), quote(file.path.native()));
    })};
  }
  if (version_of_folder(folder)) add(parent_of(folder));
  return folders;
}

auto companion_paths(fs::path folder) -> std::vector<fs::path> {
  if (folder.empty()) folder = ".";
  std::vector<fs::path> paths;
  const auto add = [&] {
    for (const std::string_view name : {settings_file, labels_file, config_file, processor_file}) {
      paths.push_back(folder / name);
    }
  };
  add();
  if (is_export_folder(folder)) {
    folder = parent_of(folder);
    add();
  }
  if (version_of_folder(folder)) {
    folder = parent_of(folder);
    add();
  }
  return paths;
}

auto export_folders(const fs::path& folder) -> std::vector<fs::path> {
  std::vector exports{folder / "onnx", folder / "openvino"};
  std::erase_if(exports, [&](const fs::path& path) { return !is_present(path) || !describes_one_model(folder); });
  // Where Triton keeps a SavedModel, which needs no config there.
  if (const fs::path saved = folder / "model.savedmodel"; is_present(saved)) exports.push_back(saved);
  return exports;
}

auto name_of_folder(fs::path folder) -> std::string {
  while (folder.has_relative_path() && (!folder.has_filename() || folder.filename() == ".")) {
    folder = folder.parent_path();
  }
  std::error_code ignored;
  if (folder.empty() || folder.filename() == "..") folder = fs::canonical(folder.empty() ? "." : folder, ignored);
  return folder.filename();
}

auto version_of_folder(const fs::path& folder) -> std::optional<std::int64_t> {
  const auto version = parse_number<std::int64_t>(name_of_folder(folder));
  return version && *version >= 0 ? version : std::nullopt;
}

}  // namespace portico
