#include "repository/triton/model_plan.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <absl/strings/match.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "base/text.h"
#include "repository/folders.h"
#include "repository/settings_file.h"
#include "repository/triton/backends.h"
#include "repository/triton/config_file.h"
#include "repository/triton/ensemble.h"
#include "repository/triton/gaps.h"
#include "repository/triton/python.h"
#include "repository/triton/scheduling.h"
#include "repository/triton/tensors.h"
#include "repository/version_keys.h"

namespace portico::triton {
namespace {

namespace fs = std::filesystem;
using Notes = std::vector<std::string>;

/// What a model's versions share.
struct Model {
  Listing folder;
  std::shared_ptr<const Config> config;
  ModelSpec spec;
  VersionPolicy policy;
  Options options;
};

auto find_config(const Listing& folder, const Options& options, Notes& notes) -> Result<std::shared_ptr<const Config>> {
  const ModelFolders folders{{folder}};
  if (!options.config_name.empty()) {
    if (const auto chosen = folders.find(fs::path{configs_folder} / (options.config_name + ".pbtxt"))) {
      return read_config(*chosen);
    }
  }
  if (const auto usual = folders.find(default_config)) return read_config(*usual);

  const fs::path absent = folder.path / default_config;
  if (!options.auto_complete) {
    return fail(Errc::not_found, "{} is missing, and auto-completion is off; write it", quote(absent.native()));
  }
  for (const fs::path& file : folder.files) {
    if (!absl::StartsWithIgnoreCase(file.filename().native(), "config.pb")) continue;
    notes.push_back(std::format("{} is not read; to apply it, rename it to {}", quote(file.native()), default_config));
  }
  return std::make_shared<const Config>(absent);
}

auto find_versions(const Listing& folder, Notes& notes) -> std::map<std::int64_t, fs::path> {
  std::map<std::int64_t, fs::path> versions;
  for (const fs::path& path : folder.folders) {
    const auto number = version_of_folder(path);
    if (!number) continue;
    if (path.filename() == std::to_string(*number)) {
      versions.emplace(*number, path);
    } else {
      notes.push_back(std::format("{} is not a version; to serve it, rename it to {}", quote(path.native()), *number));
    }
  }
  return versions;
}

auto read_policy(const Config& config) -> Result<VersionPolicy> {
  const inference::ModelVersionPolicy& given = config.message.version_policy();
  const Key key = Key{config}["version_policy"];
  if (given.has_all()) return VersionPolicy{.kind = VersionPolicy::Kind::all};
  if (given.has_specific()) {
    const auto& numbers = given.specific().versions();
    if (numbers.empty()) return key["specific"].invalid("it lists no version; add some, as in versions: [ 1, 3 ]");
    return VersionPolicy{.kind = VersionPolicy::Kind::listed, .numbers = {numbers.begin(), numbers.end()}};
  }
  if (!given.has_latest()) return VersionPolicy{};
  if (given.latest().num_versions() == 0) return key["latest"].invalid("it serves nothing; write num_versions: 1");
  return VersionPolicy{.count = given.latest().num_versions()};
}

void write_policy(const VersionPolicy& policy, inference::ModelVersionPolicy& wire) {
  switch (policy.kind) {
    case VersionPolicy::Kind::latest:
      wire.mutable_latest()->set_num_versions(static_cast<std::uint32_t>(policy.count));
      break;
    case VersionPolicy::Kind::all:
      wire.mutable_all();
      break;
    case VersionPolicy::Kind::listed:
      wire.mutable_specific()->mutable_versions()->Assign(policy.numbers.begin(), policy.numbers.end());
      break;
  }
}

/// The config as clients get it, with the defaults that do not depend on the model's graph.
auto completed_config(const Model& model, const Backend& backend) -> inference::ModelConfig {
  using Group = inference::ModelInstanceGroup;
  inference::ModelConfig wire = model.config->message;
  wire.set_name(as_utf8(name_of_folder(model.folder.path)));
  wire.set_backend(backend.name);
  if (wire.platform().empty()) wire.set_platform(backend.platform);
  if (wire.default_model_filename().empty() && !backend.keeps_file_name) wire.set_default_model_filename(backend.file);
  write_policy(model.policy, *wire.mutable_version_policy());

  if (wire.has_dynamic_batching() && wire.dynamic_batching().preferred_batch_size().empty() &&
      wire.max_batch_size() > 0) {
    wire.mutable_dynamic_batching()->add_preferred_batch_size(wire.max_batch_size());
  }
  if (wire.instance_group().empty() && !is_ensemble(*model.config)) wire.add_instance_group()->set_name(wire.name());
  for (int index = 0; Group& group : *wire.mutable_instance_group()) {
    if (group.name().empty()) group.set_name(std::format("{}_{}", wire.name(), index));
    if (group.kind() == Group::KIND_AUTO) group.set_kind(Group::KIND_CPU);
    if (group.kind() == Group::KIND_GPU && group.gpus().empty()) group.add_gpus(0);
    group.set_count(std::max(group.count(), 1));
    ++index;
  }
  return wire;
}

/// Specs are compared to tell whether a model has changed, and a map's entries would otherwise come in any order.
auto serialize_in_order(const inference::ModelConfig& message) -> std::string {
  std::string bytes;
  google::protobuf::io::StringOutputStream sink{&bytes};
  google::protobuf::io::CodedOutputStream output{&sink};
  output.SetSerializationDeterministic(true);
  std::ignore = message.SerializeToCodedStream(&output);
  output.Trim();
  return bytes;
}

void apply_default_max_batch_size(const Model& model, const Backend& backend, ModelSpec& spec) {
  const auto& sizes = model.options.default_max_batch_sizes;
  auto size = sizes.find(std::string{backend.name});
  if (size == sizes.end()) size = sizes.find("");
  if (size == sizes.end() || !leaves_rows_open(*model.config)) return;
  if (size->second > 0) {
    spec.batching.max_rows = size->second;
  } else {
    spec.declared.completion.rows = Completion::Rows::no;
  }
}

auto read_version(const Model& model, std::int64_t /*version*/, const fs::path& place) -> Result<ModelSpec> {
  const Config& config = *model.config;
  PORTICO_ASSIGN(const Backend* backend, backend_of(config, place));
  const inference::ModelConfig wire = completed_config(model, *backend);
  const std::string_view file = backend->keeps_file_name ? backend->file : wire.default_model_filename();
  PORTICO_ASSIGN(const fs::path path, path_within(place, file, Key{config}["default_model_filename"]));

  ModelSpec spec = model.spec;
  spec.platform = wire.platform().empty() ? wire.backend() : wire.platform();
  spec.wire_config = serialize_in_order(wire);
  apply_default_max_batch_size(model, *backend, spec);
  PORTICO_TRY(backend->name == python_backend ? brief_python_model(config, model.folder.path, model.options, spec)
                                              : refuse_python_features(config));
  PORTICO_TRY(backend->configure(config, spec));
  if (auto opened = backend->open(path, spec); !opened) {
    if (opened.error().code != Errc::not_found || backend->keeps_file_name) return Failure{opened.error()};
    return fail(Errc::not_found, "{}; put the model there, or give its name as default_model_filename in {}",
                opened.error().message, quote(config.file.native()));
  }

  PORTICO_ASSIGN(Listing version_folder, list_folder(place));
  PORTICO_TRY(apply_settings_file({.listings = {std::move(version_folder), model.folder}}, spec));
  return spec;
}

/// A refusal comes before any other fault, since it alone lets the server start.
auto read_shared_settings(Model& model) -> Result<void> {
  const Config& config = *model.config;
  ModelSpec& spec = model.spec;
  PORTICO_TRY(refuse_unsupported(config));
  PORTICO_ASSIGN(const Backend* backend, named_backend(config));
  if (backend && backend->name != python_backend) PORTICO_TRY(refuse_python_features(config));

  const std::string& name = config.message.name();
  if (const std::string expected = name_of_folder(model.folder.path); !name.empty() && name != expected) {
    return Key{config}["name"].invalid("expected the folder's name, {}, got {}; mend or remove it", quote(expected),
                                       quote(name));
  }
  PORTICO_ASSIGN(model.policy, read_policy(config));
  PORTICO_ASSIGN(spec.declared, read_interface(config, model.options.auto_complete));
  PORTICO_TRY(read_label_files(config, model.folder.path, spec));
  PORTICO_TRY(read_warm_ups(config, model.folder.path, spec));
  PORTICO_TRY(read_batching(config, spec));
  PORTICO_TRY(read_instance_groups(config, spec));
  spec.notes.append_range(note_idle_settings(config));
  if (!backend) return {};
  ModelSpec trial = spec;
  return backend->configure(config, trial);
}

}  // namespace

auto read_plan(const fs::path& folder, const Options& options) -> Result<ModelPlan> {
  Model model{.options = options};
  PORTICO_ASSIGN(model.folder, list_folder(folder));
  PORTICO_ASSIGN(model.config, find_config(model.folder, options, model.spec.notes));
  PORTICO_TRY(read_shared_settings(model));

  ModelPlan plan{.versions = find_versions(model.folder, model.spec.notes), .policy = model.policy};
  PORTICO_TRY(apply_version_settings(model.folder, plan));
  model.policy = plan.policy;
  plan.read_version = std::bind_front(read_version, std::move(model));
  return plan;
}

}  // namespace portico::triton
