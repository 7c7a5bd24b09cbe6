#include "repository/triton/triton.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "base/text.h"
#include "repository/folders.h"
#include "repository/triton/model_plan.h"

namespace portico::triton {
namespace {

namespace fs = std::filesystem;

auto list_models(const fs::path& repository, const Options& options) -> Result<std::vector<ModelEntry>> {
  if (repository.native().contains("://")) {
    return fail(Errc::unsupported, "the remote repository {} is not supported; copy or mount it, and give its path",
                quote(repository.native()));
  }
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

}  // namespace

auto open_repository(const fs::path& repository, const Options& options) -> Source {
  return {.list = std::bind_front(list_models, repository, options)};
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
