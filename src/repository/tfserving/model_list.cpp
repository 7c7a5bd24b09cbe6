#include "repository/tfserving/model_list.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <set>
#include <system_error>
#include <utility>

#include "base/text.h"
#include "repository/model_entry.h"
#include "repository/remote.h"
#include "repository/text_proto.h"
#include "schemas/tensorflow_serving.pb.h"

namespace portico::tfserving {
namespace {

namespace fs = std::filesystem;
using tensorflow::serving::ModelConfig;
using tensorflow::serving::ModelServerConfig;

/// By a client. Each takes memory, however short its entry.
constexpr std::size_t most_added_models = 256;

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
                   .read_plan = std::bind_front(read_plan, model, folder),
                   .remote = remote::is_url(model.base_path()) ? model.base_path() : ""};
  return with_amendment(std::move(entry), [common, logs = model.has_logging_config()](ModelSpec& spec) {
    if (logs) spec.notes.emplace_back("logging_config has no effect here: requests are not logged");
    return apply(common, spec);
  });
}

/// For a folder that only a client has named. A pipeline counts as code, since it may call functions.
auto without_code(ModelEntry entry) -> ModelEntry {
  entry.settings += "without code";
  return with_amendment(std::move(entry), [](const ModelSpec& spec) -> Result<void> {
    using enum Format;
    constexpr std::array graphs{onnx, openvino_ir, paddle, saved_model, frozen_graph, tflite};
    if (std::ranges::contains(graphs, spec.file.format) && spec.engine != "python") return {};
    return fail(
        Errc::permission_denied,
        "a client may not add a model that can run Python code; list it in the server's own config, or start the "
        "server with --allow-admin");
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

auto ModelList::remotes() -> std::vector<std::string> {
  const std::scoped_lock lock{mutex_};
  if (Clock::now() >= next_read_) read_file();
  return owners_remotes_;
}

auto ModelList::replace(const ModelServerConfig& config) -> Result<void> {
  const std::scoped_lock lock{mutex_};
  for (const ModelConfig& model : config.model_config_list().config()) {
    if (!remote::is_url(model.base_path()) || std::ranges::contains(owners_folders_, resolve(model.base_path())))
      continue;
    return fail(Errc::permission_denied,
                "base_path {} is remote, and a client cannot start a download; list it in the server's own config",
                quote(model.base_path()));
  }
  PORTICO_ASSIGN(entries_, settings_.clients_load_anything ? entries_of(config) : guarded_entries_of(config));
  return {};
}

void ModelList::read_file() {
  const fs::path& file = settings_.config_file;
  next_read_ = settings_.reread_interval > Duration::zero() ? Clock::now() + settings_.reread_interval : never;
  const Result<std::string> text = read_config_text(file);
  if (std::exchange(file_text_, text) == text) return;

  ModelServerConfig config;
  constexpr std::string_view example = R"(model_config_list { config { name: "a" base_path: "/models/a" } })";
  const auto read = text.and_then([&](const auto& all) { return parse_text_proto(file, all, example, config); });
  if (!read) {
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
  owners_folders_.clear();
  for (const ModelConfig& model : config.model_config_list().config())
    owners_folders_.push_back(resolve(model.base_path()));
  owners_remotes_.clear();
  for (const ModelEntry& entry : *entries_) {
    if (!entry.remote.empty()) owners_remotes_.push_back(entry.remote);
  }
}

/// Whether it is under the config file's folder or beside one of the owner's models. Neither opens all of "/".
auto ModelList::is_open_to_clients(const fs::path& folder) const -> bool {
  if (!settings_.config_file.empty() && home_.has_relative_path() && is_within(folder, home_)) return true;
  return std::ranges::any_of(owners_folders_, [&](const fs::path& own) {
    return is_within(folder, own.parent_path().has_relative_path() ? own.parent_path() : own);
  });
}

auto ModelList::guarded_entries_of(const ModelServerConfig& config) const -> Result<std::vector<ModelEntry>> {
  PORTICO_ASSIGN(auto entries, entries_of(config));
  if (const std::size_t most = owners_folders_.size() + most_added_models; entries.size() > most) {
    return fail(Errc::permission_denied,
                "the config lists {} models, where a client may list {}; start the server with --allow-admin",
                entries.size(), most);
  }
  for (auto entry = entries.begin(); const ModelConfig& model : config.model_config_list().config()) {
    const fs::path folder = resolve(model.base_path());
    if (!is_open_to_clients(folder)) {
      return fail(Errc::permission_denied,
                  "base_path {} is not beside the models that the server was given; move it there, or start the server "
                  "with --allow-admin",
                  quote(model.base_path()));
    }
    if (!std::ranges::contains(owners_folders_, folder)) *entry = without_code(std::move(*entry));
    ++entry;
  }
  return entries;
}

auto ModelList::resolve(const std::string& base_path) const -> fs::path {
  return normal(remote::is_url(base_path) ? remote::folder_of(base_path) : home_ / base_path);
}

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
