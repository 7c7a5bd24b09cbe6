#include "repository/source.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <system_error>
#include <utility>

#include <absl/strings/ascii.h>

#include "base/log.h"
#include "base/text.h"
#include "repository/companions.h"
#include "repository/folders.h"
#include "repository/model_file.h"

namespace portico {
namespace {

namespace fs = std::filesystem;

struct Source {
  std::optional<std::string> name;
  fs::path path;
};

auto parse(std::string_view source) -> Source {
  const auto equals = source.find('=');
  const auto name = source.substr(0, equals);
  std::error_code ignored;
  if (equals == std::string_view::npos || name.contains('/') || fs::exists(source, ignored)) return {.path = source};
  return {std::string{name}, source.substr(equals + 1)};
}

auto default_name(const fs::path& path) -> std::string {
  std::error_code ignored;
  if (path.filename() == saved_model_graph) return name_of_folder(path.parent_path());
  return fs::is_regular_file(path, ignored) ? path.stem().native() : name_of_folder(path);
}

auto with_name(std::string name, Result<ModelSpec> spec) -> FoundModel {
  if (spec && (name.empty() || name == "." || name == ".." || std::ranges::any_of(name, absl::ascii_iscntrl))) {
    spec = invalid("{} cannot name a model; write the source as NAME=PATH", quote(name));
  }
  if (spec) spec->name = name;
  return {std::move(name), std::move(spec)};
}

auto as_version(std::int64_t version, Result<ModelFile> file) -> Result<ModelSpec> {
  PORTICO_ASSIGN(ModelFile found, std::move(file));
  return with_companions({.version = version, .file = std::move(found)});
}

auto numbered_folders(const Listing& listing) -> std::map<std::int64_t, fs::path> {
  std::map<std::int64_t, fs::path> versions;
  for (const fs::path& folder : listing.folders) {
    if (const auto version = version_of_folder(folder)) versions.emplace(*version, folder);
  }
  return versions;
}

auto no_model_in(const Listing& listing) -> Failure {
  if (auto remedy = explain_unreadable_model(listing)) return Failure{*std::move(remedy)};
  return fail(Errc::not_found, "{} holds no model; expected {}", quote(listing.path.native()), readable_files);
}

auto find_model_or_export(const Listing& listing) -> std::optional<Result<ModelFile>> {
  if (auto file = find_model_file(listing)) return file;
  for (const fs::path& folder : export_folders(listing.path)) {
    if (auto file = list_folder(folder).transform(find_model_file).value_or(std::nullopt)) return file;
  }
  return std::nullopt;
}

auto read_version(std::int64_t version, const fs::path& folder) -> Result<ModelSpec> {
  PORTICO_ASSIGN(const Listing listing, list_folder(folder));
  auto file = find_model_or_export(listing);
  if (!file) return no_model_in(listing);
  return as_version(version, *std::move(file));
}

/// Nothing if the folder has neither versions nor a model file.
auto read_model_folder(const Listing& listing) -> std::optional<Result<ModelSpec>> {
  if (const auto versions = numbered_folders(listing); !versions.empty()) {
    const auto& [latest, folder] = *versions.rbegin();
    return read_version(latest, folder);
  }
  return find_model_or_export(listing).transform([](Result<ModelFile> file) { return as_version(1, std::move(file)); });
}

/// Passes over folders that hold nothing like a model.
auto read_folder_of_models(const Listing& parent) -> std::vector<FoundModel> {
  std::vector<FoundModel> models;
  for (const fs::path& folder : parent.folders) {
    const auto listing = list_folder(folder);
    if (!listing) {
      models.push_back({folder.filename(), Failure{listing.error()}});
    } else if (auto spec = read_model_folder(*listing)) {
      models.push_back(with_name(folder.filename(), *std::move(spec)));
    } else if (auto remedy = explain_unreadable_model(*listing)) {
      models.push_back({folder.filename(), Failure{*std::move(remedy)}});
    }
  }
  return models;
}

}  // namespace

auto read_source(std::string_view source) -> std::vector<FoundModel> {
  const auto [chosen_name, path] = parse(source);
  const auto one = [&](Result<ModelSpec> spec) {
    return std::vector{with_name(chosen_name.value_or(default_name(path)), std::move(spec))};
  };

  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return one(as_version(1, identify_model_file(path)));

  const auto listing = list_folder(path);
  if (!listing) return one(Failure{listing.error()});
  if (auto spec = read_model_folder(*listing)) return one(*std::move(spec));

  auto models = read_folder_of_models(*listing);
  if (models.empty()) return one(no_model_in(*listing));
  if (const auto settings = ModelFolders{{*listing}}.find(settings_file)) {
    log::warning("{} is not applied, since it is in a folder of models; move it into a model's folder",
                 quote(settings->native()));
  }
  if (!chosen_name) return models;
  if (models.size() == 1) return one(std::move(models.front().spec));
  return one(invalid("{} holds several models ({}), which cannot share the name {}; leave it out, or pick one folder",
                     quote(path.native()), quote_all(models, &FoundModel::name), quote(*chosen_name)));
}

}  // namespace portico
