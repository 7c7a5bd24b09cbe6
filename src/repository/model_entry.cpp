#include "repository/model_entry.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <system_error>
#include <utility>

#include "base/text.h"
#include "repository/companions.h"
#include "repository/folders.h"
#include "repository/pipeline_keys.h"
#include "repository/version_keys.h"

namespace portico {
namespace {

namespace fs = std::filesystem;

auto numbered_folders(const Listing& listing) -> std::map<std::int64_t, fs::path> {
  std::map<std::int64_t, fs::path> versions;
  for (const fs::path& folder : listing.folders) {
    if (const auto version = version_of_folder(folder)) versions.emplace(*version, folder);
  }
  return versions;
}

auto find_model_or_export(const Listing& listing) -> std::optional<Result<ModelFile>> {
  if (auto file = find_model_file(listing)) return file;
  for (const fs::path& folder : export_folders(listing.path)) {
    if (auto file = list_folder(folder).transform(find_model_file).value_or(std::nullopt)) return file;
  }
  return std::nullopt;
}

auto model_file_in(const Listing& listing) -> Result<ModelFile> {
  if (auto file = find_model_or_export(listing)) return *std::move(file);
  if (auto file = find_worker_model(listing)) return *std::move(file);
  return no_model_in(listing);
}

auto has_versions_or_export(const Listing& listing) -> bool {
  return !numbered_folders(listing).empty() || find_model_or_export(listing);
}

/// A stray checkpoint or script does not turn a folder of models into one model.
auto holds_model(const Listing& listing) -> bool {
  if (has_versions_or_export(listing) || describes_pipeline({{listing}})) return true;
  return find_worker_model(listing) && std::ranges::none_of(listing.folders, [](const fs::path& folder) {
           return list_folder(folder).transform(has_versions_or_export).value_or(false);
         });
}

auto read_version(std::int64_t /*version*/, const fs::path& place) -> Result<ModelSpec> {
  const ModelFile pipeline{place.filename() == settings_file ? place.parent_path() : place, Format::pipeline};
  std::error_code ignored;
  if (fs::is_directory(pipeline.path, ignored) && describes_pipeline(folders_of(pipeline))) {
    return with_companions({.file = pipeline});
  }
  PORTICO_ASSIGN(ModelFile file, find_model_at(place));
  return with_companions({.file = std::move(file)});
}

auto plan_of_folder(const fs::path& folder) -> Result<ModelPlan> {
  PORTICO_ASSIGN(const Listing listing, list_folder(folder));
  ModelPlan plan{.versions = numbered_folders(listing), .read_version = read_version};
  if (plan.versions.empty() && describes_pipeline({{listing}})) {
    plan.versions = {{1, folder / settings_file}};  // Not the folder, where any stray file would count as a change.
  } else if (plan.versions.empty()) {
    PORTICO_ASSIGN(const ModelFile file, model_file_in(listing));
    plan.versions = {{1, file.path}};
  }
  PORTICO_TRY(apply_version_settings(listing, plan));
  return plan;
}

}  // namespace

auto entry_of_file(const fs::path& file) -> ModelEntry {
  const fs::path place = file.filename() == saved_model_graph ? (file / "..").lexically_normal() : file;
  return {.watched = companion_paths(file.parent_path()), .read_plan = [file, place] -> Result<ModelPlan> {
            return ModelPlan{.versions = {{1, place}},
                             .read_version = [file](auto version, const auto&) { return read_version(version, file); }};
          }};
}

auto entry_of_folder(const Listing& listing) -> std::optional<ModelEntry> {
  if (!holds_model(listing)) return std::nullopt;
  ModelEntry entry{.watched = {listing.path}, .read_plan = std::bind_front(plan_of_folder, listing.path)};
  entry.watched.append_range(export_folders(listing.path));
  entry.watched.append_range(companion_paths(listing.path));
  return entry;
}

auto broken_entry(const fs::path& folder, Error error) -> ModelEntry {
  return {.watched = {folder}, .read_plan = [error = std::move(error)] -> Result<ModelPlan> { return Failure{error}; }};
}

auto with_amendment(ModelEntry entry, std::function<Result<void>(ModelSpec&)> amend) -> ModelEntry {
  entry.read_plan = [read_plan = entry.read_plan, amend = std::move(amend)] -> Result<ModelPlan> {
    PORTICO_ASSIGN(ModelPlan plan, read_plan());
    plan.read_version = [read = plan.read_version, amend](auto version, const auto& place) -> Result<ModelSpec> {
      PORTICO_ASSIGN(ModelSpec spec, read(version, place));
      PORTICO_TRY(amend(spec));
      return spec;
    };
    return plan;
  };
  return entry;
}

auto find_model_at(const fs::path& place) -> Result<ModelFile> {
  std::error_code ignored;
  return fs::is_directory(place, ignored) ? list_folder(place).and_then(model_file_in) : identify_model_file(place);
}

auto no_model_in(const Listing& listing) -> Failure {
  if (auto remedy = explain_unreadable_model(listing)) return Failure{*std::move(remedy)};
  return fail(Errc::not_found, "{} holds no model; expected {}", quote(listing.path.native()), readable_files);
}

}  // namespace portico
