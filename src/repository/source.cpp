#include "repository/source.h"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "repository/folders.h"
#include "repository/mindspore/dvpp.h"
#include "repository/mindspore/servable.h"
#include "repository/model_entry.h"
#include "repository/ovms/ovms.h"
#include "repository/remote.h"
#include "repository/triton/triton.h"

namespace portico {
namespace {

namespace fs = std::filesystem;

using Entries = std::vector<ModelEntry>;
using Names = std::set<std::string>;

struct Argument {
  std::optional<std::string> name;
  fs::path path;
};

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
  return with_amendment(std::move(entry), [note = std::move(note)](ModelSpec& spec) -> Result<void> {
    spec.notes.push_back(note);
    return {};
  });
}

auto model_in(const Listing& listing) -> std::optional<ModelEntry> {
  if (mindspore::is_servable(listing)) return mindspore::entry_of_servable(listing);
  if (triton::has_config(listing)) return triton::entry_of_folder(listing.path);
  return entry_of_folder(listing).transform(mindspore::with_dvpp_config);
}

/// Passes over folders that hold nothing like a model, unless they are `known` to have held one.
auto models_in(const Listing& parent, const Names& known) -> Entries {
  Entries models;
  for (const fs::path& folder : parent.folders) {
    const auto listing = list_folder(folder);
    auto entry = listing ? model_in(*listing) : broken_entry(folder, listing.error());
    if (!entry) entry = explain_unreadable_model(*listing).transform(std::bind_front(broken_entry, folder));
    if (!entry && known.contains(folder.filename())) entry = broken_entry(folder, no_model_in(*listing).error());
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

/// Remembers which subfolders were models, so that neither a stray file nor a missing one changes what a source is.
class SourceReader {
 public:
  explicit SourceReader(Argument source) : source_{std::move(source)} {}

  auto list() -> Result<Entries> {
    if (ovms::is_config(source_.path)) {
      return ovms::list_config(source_.path).and_then(std::bind_front(share_name, std::cref(source_)));
    }

    std::error_code ignored;
    if (fs::is_regular_file(source_.path, ignored)) return one_file();
    if (!fs::is_directory(source_.path, ignored)) {
      return identify_model_file(source_.path).transform([&](const auto&) { return one_file(); });
    }
    return list_folder(source_.path).and_then([this](const Listing& listing) { return list(listing); });
  }

 private:
  auto one(ModelEntry entry) const -> Entries {
    return {with_name(source_.name.value_or(default_name(source_.path)), std::move(entry))};
  }

  auto one_file() const -> Entries {
    ModelEntry entry = entry_of_file(source_.path);
    entry.watched.push_back(mindspore::dvpp_config_of(source_.path));
    return one(mindspore::with_dvpp_config(std::move(entry)));
  }

  auto list(const Listing& listing) -> Result<Entries> {
    const std::scoped_lock lock{mutex_};
    if (auto entry = known_.empty() ? model_in(listing) : std::nullopt) return one(*std::move(entry));
    Entries models = models_in(listing, known_);
    if (models.empty()) return no_model_in(listing);
    known_ = {std::from_range, models | std::views::transform(&ModelEntry::name)};
    return share_name(source_, std::move(models));
  }

  Argument source_;
  std::mutex mutex_;
  Names known_;
};

}  // namespace

auto parse_source(std::string_view source) -> SourceArgument {
  const auto equals = source.find('=');
  const auto name = source.substr(0, equals);
  std::error_code ignored;
  const bool is_named = equals != std::string_view::npos && !name.contains('/') && !fs::exists(source, ignored);
  const auto place = is_named ? source.substr(equals + 1) : source;
  return {.name = is_named ? std::optional{std::string{name}} : std::nullopt,
          .place = std::string{place},
          .is_remote = (remote::is_on_hub(place) || remote::is_url(place)) && !fs::exists(place, ignored)};
}

auto open_source(std::string_view source, const fs::path& base) -> Source {
  const SourceArgument given = parse_source(source);
  Argument parsed{given.name, given.is_remote ? remote::folder_of(given.place) : fs::path{given.place}};
  if (!parsed.path.empty()) parsed.path = base / parsed.path;
  if (parsed.path.filename() == mindspore::servable_config) parsed.path = (parsed.path / "..").lexically_normal();
  const std::string name = parsed.name.value_or(default_name(parsed.path));
  Source opened{.list = [reader = std::make_shared<SourceReader>(parsed)] { return reader->list(); },
                .stand_in = name.empty() ? std::string{source} : name};
  if (given.is_remote) opened.remotes = [address = given.place] { return std::vector{address}; };
  if (ovms::is_config(parsed.path)) return remote::with_remote_entries(std::move(opened));
  return opened;
}

}  // namespace portico
