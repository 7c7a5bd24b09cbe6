#include "repository/source.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "repository/folders.h"
#include "repository/model_entry.h"
#include "repository/ovms/ovms.h"
#include "repository/triton/triton.h"

namespace portico {
namespace {

namespace fs = std::filesystem;

using Entries = std::vector<ModelEntry>;

struct Argument {
  std::optional<std::string> name;
  fs::path path;
};

auto parse(std::string_view source) -> Argument {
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

auto with_name(std::string name, ModelEntry entry) -> ModelEntry {
  if (name.empty() || name == "." || name == ".." || std::ranges::any_of(name, absl::ascii_iscntrl)) {
    entry = broken_entry({}, invalid("{} cannot name a model; write the source as NAME=PATH", quote(name)).error());
  }
  entry.name = std::move(name);
  return entry;
}

auto with_note(ModelEntry entry, std::string note) -> ModelEntry {
  entry.settings += note;
  entry.read_plan = [read_plan = entry.read_plan, note = std::move(note)] -> Result<ModelPlan> {
    PORTICO_ASSIGN(ModelPlan plan, read_plan());
    plan.read_version = [read = plan.read_version, note](auto version, const auto& place) -> Result<ModelSpec> {
      PORTICO_ASSIGN(ModelSpec spec, read(version, place));
      spec.notes.push_back(note);
      return spec;
    };
    return plan;
  };
  return entry;
}

auto model_in(const Listing& listing) -> std::optional<ModelEntry> {
  return triton::has_config(listing) ? triton::entry_of_folder(listing.path) : entry_of_folder(listing);
}

/// Passes over folders that hold nothing like a model.
auto models_in(const Listing& parent) -> Entries {
  Entries models;
  for (const fs::path& folder : parent.folders) {
    const auto listing = list_folder(folder);
    auto entry = listing ? model_in(*listing) : broken_entry(folder, listing.error());
    if (!entry) entry = explain_unreadable_model(*listing).transform(std::bind_front(broken_entry, folder));
    if (entry) models.push_back(with_name(folder.filename(), *std::move(entry)));
  }
  if (const auto settings = ModelFolders{{parent}}.find(settings_file); settings && !models.empty()) {
    models.front() =
        with_note(models.front(),
                  std::format("{} is not applied, since it is in a folder of models; move it into a model's folder",
                              quote(settings->native())));
  }
  return models;
}

auto share_name(const Argument& source, Entries models) -> Result<Entries> {
  if (!source.name) return models;
  if (models.size() == 1) return Entries{with_name(*source.name, std::move(models.front()))};
  return invalid("{} holds several models ({}), which cannot share the name {}; leave it out, or pick one folder",
                 quote(source.path.native()), quote_all(models, &ModelEntry::name), quote(*source.name));
}

auto list_models(const Argument& source) -> Result<Entries> {
  const auto one = [&](ModelEntry entry) {
    return Entries{with_name(source.name.value_or(default_name(source.path)), std::move(entry))};
  };
  if (ovms::is_config(source.path)) {
    return ovms::list_config(source.path).and_then(std::bind_front(share_name, std::cref(source)));
  }

  std::error_code ignored;
  if (fs::is_regular_file(source.path, ignored)) return one(entry_of_file(source.path));
  if (!fs::is_directory(source.path, ignored)) {
    return identify_model_file(source.path).transform([&](const auto&) { return one(entry_of_file(source.path)); });
  }

  PORTICO_ASSIGN(const Listing listing, list_folder(source.path));
  if (auto entry = model_in(listing)) return one(*std::move(entry));
  Entries models = models_in(listing);
  if (models.empty()) return no_model_in(listing);
  return share_name(source, std::move(models));
}

}  // namespace

auto open_source(std::string_view source) -> Source {
  const Argument parsed = parse(source);
  const std::string name = parsed.name.value_or(default_name(parsed.path));
  return {.list = std::bind_front(list_models, parsed), .stand_in = name.empty() ? std::string{source} : name};
}

}  // namespace portico
