#include "repository/triton/triton.h"

#include <algorithm>
#include <format>
#include <functional>
#include <map>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "repository/folders.h"
#include "repository/model_entry.h"
#include "repository/remote.h"
#include "repository/triton/model_plan.h"

namespace portico::triton {
namespace {

namespace fs = std::filesystem;

auto list_models(const fs::path& repository, const Options& options) -> Result<std::vector<ModelEntry>> {
  PORTICO_ASSIGN(const Listing listing, list_folder(repository));
  const auto is_version = [](const fs::path& folder) { return version_of_folder(folder).has_value(); };
  if (has_config(listing) && std::ranges::any_of(listing.folders, is_version)) {
    return invalid("{} is one model's folder; give the folder that holds it", quote(repository.native()));
  }
  std::vector<ModelEntry> models;
  for (const fs::path& folder : listing.folders) {
    models.push_back(entry_of_folder(folder, options));
    models.back().name = folder.filename();
  }
  return models;
}

auto ambiguous_entry(const std::string& name, const fs::path& repository, Errc code) -> ModelEntry {
  const std::string reason =
      std::format("{} and another repository both have a model {}, and all share one set of names; rename one folder",
                  quote(repository.native()), quote(name));
  ModelEntry entry = broken_entry(repository / name, {code, reason});
  entry.name = name;
  entry.settings = reason;
  return entry;
}

auto list_all(const std::vector<fs::path>& repositories, const Options& options, Errc clash)
    -> Result<std::vector<ModelEntry>> {
  std::map<std::string, ModelEntry> by_name;
  for (const fs::path& repository : repositories) {
    PORTICO_ASSIGN(const auto models, list_models(repository, options));
    for (const ModelEntry& model : models) {
      const auto [place, is_new] = by_name.emplace(model.name, model);
      if (!is_new) place->second = ambiguous_entry(model.name, repository, clash);
    }
  }
  return std::vector{std::from_range, std::views::values(by_name)};
}

}  // namespace

auto open_repositories(std::vector<fs::path> repositories, const Options& options, bool has_namespaces) -> Source {
  const Errc clash = has_namespaces ? Errc::unsupported : Errc::invalid_argument;
  std::vector<std::string> addresses;
  for (fs::path& repository : repositories) {
    if (remote::is_url(repository.native())) repository = remote::folder_of(addresses.emplace_back(repository));
  }
  Source source{.list = std::bind_front(list_all, std::move(repositories), options, clash)};
  if (!addresses.empty()) source.remotes = [addresses] { return addresses; };
  return source;
}

auto has_config(const Listing& folder) -> bool {
  return std::ranges::contains(folder.files, default_config, &fs::path::filename);
}

auto entry_of_folder(const fs::path& folder, const Options& options) -> ModelEntry {
  ModelEntry entry{.watched = {folder, folder / configs_folder},
                   .read_plan = std::bind_front(read_plan, folder, options)};
  entry.watched.append_range(list_folder(folder / warm_up_folder).value_or(Listing{}).files);
  return entry;
}

}  // namespace portico::triton
