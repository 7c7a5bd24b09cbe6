#include "repository/tfserving/model_list.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <set>
#include <system_error>
#include <utility>

#include "base/text.h"
#include "repository/model_entry.h"
#include "schemas/tensorflow_serving.pb.h"

namespace portico::tfserving {
namespace {

namespace fs = std::filesystem;
using tensorflow::serving::ModelConfig;
using tensorflow::serving::ModelServerConfig;

auto is_file(const fs::path& path) -> bool {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// With no dots, and no last slash.
auto normal(const fs::path& path) -> fs::path { return (path / "").lexically_normal().parent_path(); }

auto is_within(const fs::path& path, const fs::path& folder) -> bool {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

auto policy_of(const ModelConfig::VersionPolicy& given) -> VersionPolicy {
  if (given.has_all()) return {.kind = VersionPolicy::Kind::all};
  if (!given.has_specific()) return {.count = std::max(given.latest().num_versions(), 1U)};
  return {.kind = VersionPolicy::Kind::listed, .numbers = {std::from_range, given.specific().versions()}};
}

auto read_plan(const ModelConfig& model, const fs::path& folder) -> Result<ModelPlan> {
  if (model.base_path().contains("://")) {
    return fail(Errc::unsupported, "base_path {}: remote storage is not supported; copy or mount it",
                quote(model.base_path()));
  }
  PORTICO_ASSIGN(const Listing listing, list_folder(folder));
  const auto own = entry_of_folder(listing);
  if (!own) return no_model_in(listing);
  PORTICO_ASSIGN(ModelPlan plan, own->read_plan());

  if (model.has_model_version_policy()) plan.policy = policy_of(model.model_version_policy());
  for (const auto& [label, version] : model.version_labels()) {
    if (label.empty() || parse_number<std::int64_t>(label)) {
      return invalid("the version label {} would be taken for a version; use a word such as 'stable'", quote(label));
    }
    plan.aliases[label] = version;
  }
  return plan;
}

auto apply(const CommonSettings& common, ModelSpec& spec) -> Result<void> {
  const fs::path folder = spec.file.format == Format::saved_model ? spec.file.path : spec.file.path.parent_path();
  if (const fs::path lite = folder / "model.tflite"; common.prefers_tflite && is_file(lite)) {
    spec.file = {lite, Format::tflite};
  }
  if (common.threads) spec.threads = common.threads;

  std::optional<Batching> batching = common.batching_per_model ? std::nullopt : common.batching;
  if (const fs::path own = folder / "batching_params.pbtxt"; common.batching_per_model && is_file(own)) {
    PORTICO_ASSIGN(batching, read_batching_parameters(own));
  }
  if (batching) {
    spec.batching = batching->spec;
    spec.notes.append_range(batching->notes);
  }
  return {};
}

auto entry_of(const ModelConfig& model, const fs::path& folder, const CommonSettings& common) -> ModelEntry {
  ModelEntry entry{.name = model.name(),
                   .watched = {folder},
                   .settings = model.SerializeAsString(),
                   .read_plan = std::bind_front(read_plan, model, folder)};
  return with_amendment(std::move(entry), [common, logs = model.has_logging_config()](ModelSpec& spec) {
    if (logs) spec.notes.emplace_back("logging_config has no effect here: requests are not logged");
    return apply(common, spec);
  });
}

}  // namespace

ModelList::ModelList(ListSettings settings) : settings_{std::move(settings)} {
  std::error_code ignored;
  home_ = normal(fs::current_path(ignored) / settings_.config_file.parent_path());
  if (!settings_.config_file.empty()) {
    next_read_ = TimePoint::min();
    return;
  }
  ModelServerConfig config;
  ModelConfig& model = *config.mutable_model_config_list()->add_config();
  model.set_name(settings_.model_name);
  model.set_base_path(settings_.model_base_path);
  adopt(config);
}

auto ModelList::entries() -> Result<std::vector<ModelEntry>> {
  const std::scoped_lock lock{mutex_};
  if (Clock::now() >= next_read_) read_file();
  return entries_;
}

auto ModelList::replace(const ModelServerConfig& config) -> Result<void> {
  PORTICO_ASSIGN(auto entries, entries_of(config));
  const std::scoped_lock lock{mutex_};
  for (const ModelConfig& model : config.model_config_list().config()) {
    const auto holds_it = std::bind_front(is_within, resolve(model.base_path()));
    if (settings_.clients_load_anything || std::ranges::any_of(open_folders_, holds_it)) continue;
    return fail(Errc::permission_denied,
                "base_path {} is not beside the models that the server was given; move it there, or start the server "
                "with --allow-admin",
                quote(model.base_path()));
  }
  entries_ = std::move(entries);
  return {};
}

void ModelList::read_file() {
  const fs::path& file = settings_.config_file;
  next_read_ = settings_.reread_interval > Duration::zero() ? Clock::now() + settings_.reread_interval : never;
  const Result<std::string> text = read_config_text(file);
  if (std::exchange(file_text_, text) == text) return;

  ModelServerConfig config;
  if (const auto read = text.and_then([&](const auto& all) { return parse_config_text(file, all, config); }); !read) {
    entries_ = Failure{read.error()};
    return;
  }
  adopt(config);
  if (!entries_) entries_ = Failure{entries_.error().within(quote(file.native()))};
}

/// For a configuration that comes from the server's owner.
void ModelList::adopt(const ModelServerConfig& config) {
  entries_ = entries_of(config);
  if (!entries_) return;
  open_folders_.clear();
  if (!settings_.config_file.empty() && home_.has_relative_path()) open_folders_.push_back(home_);
  for (const ModelConfig& model : config.model_config_list().config()) {
    const fs::path folder = resolve(model.base_path());
    open_folders_.push_back(folder.parent_path().has_relative_path() ? folder.parent_path() : folder);  // Never "/".
  }
}

auto ModelList::resolve(const std::string& base_path) const -> fs::path { return normal(home_ / base_path); }

auto ModelList::entries_of(const ModelServerConfig& config) const -> Result<std::vector<ModelEntry>> {
  // A file that is still being written is empty, and must not unload every model.
  if (!config.has_model_config_list()) return invalid("model_config_list is missing; it may be {{}}");
  std::vector<ModelEntry> entries;
  std::set<std::string_view> names;
  for (const ModelConfig& model : config.model_config_list().config()) {
    if (model.name().empty() || model.base_path().empty() || model.base_path().contains('\0')) {
      return invalid("model {} of the list needs a name and a base_path", entries.size() + 1);
    }
    if (!names.insert(model.name()).second) return invalid("model {} is listed twice", quote(model.name()));
    entries.push_back(entry_of(model, resolve(model.base_path()), settings_.common));
  }
  return entries;
}

}  // namespace portico::tfserving
