#include "repository/ovms/ovms.h"

#include <algorithm>
#include <array>
#include <format>
#include <functional>
#include <optional>
#include <ranges>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "base/text.h"
#include "repository/model_file.h"
#include "repository/ovms/json_tree.h"
#include "repository/ovms/model_folder.h"
#include "repository/ovms/model_keys.h"
#include "repository/ovms/notation.h"
#include "repository/ovms/pipeline_keys.h"
#include "repository/yaml_keys.h"

namespace portico::ovms {
namespace {

namespace fs = std::filesystem;
using yaml::Key;
using yaml::Value;
using Kind = yaml::Node::Kind;

struct Servable {
  std::string name;
  Result<ModelSettings> settings;
  std::string text;  ///< Differs whenever the settings do.
};

struct Config {
  fs::path file;
  std::vector<Servable> servables;
  std::map<std::string, std::size_t> positions;
  std::vector<std::string> notes;
  Monitoring monitoring;
};

auto member(const Value& object, std::string_view key) -> std::optional<Value> {
  const auto members = object.children();
  const auto found = std::ranges::find(members, key, &Value::key);
  return found == members.end() ? std::nullopt : std::optional{*found};
}

auto text_of(const Value& value) -> std::string {
  std::string text = std::format("{:?}:{:?}(", value.key(), value.text());
  for (const Value& child : value.children()) text += text_of(child);
  return text + ')';
}

auto add(Config& config, const Value& item, Result<ModelSettings> settings) -> Result<void> {
  const auto named = member(item, "name");
  if (!named) return item.problem("'name' is missing");
  PORTICO_ASSIGN(std::string name, name_in(*named));
  if (config.positions.emplace(name, config.servables.size()).second) {
    std::string text = settings ? text_of(item) : settings.error().message;
    config.servables.push_back({std::move(name), std::move(settings), std::move(text)});
  } else {
    config.notes.push_back(named->problem(quote(name) + " is taken, so this entry is not served").error().message);
  }
  return {};
}

auto items_of(const Value& list) -> Result<std::vector<Value>> {
  if (!list.is(Kind::list)) return list.expected("a list");
  return list.children();
}

auto read_models(const Value& list, Config& config) -> Result<void> {
  PORTICO_ASSIGN(const auto items, items_of(list));
  for (const Value& item : items) {
    const auto model = member(item, "config");
    if (!model || !model->is(Kind::map) || item.size() != 1) {
      return item.problem(R"(each item must be {"config": {"name": ..., "base_path": ...}})");
    }
    PORTICO_TRY(add(config, *model, read_model_settings(*model)));
  }
  return {};
}

auto refuse_each(const Value& list, Config& config, std::string_view reason) -> Result<void> {
  PORTICO_ASSIGN(const auto items, items_of(list));
  for (const Value& item : items) PORTICO_TRY(add(config, item, unsupported(item, reason)));
  return {};
}

auto read_pipelines(const Value& list, Config& config) -> Result<void> {
  PORTICO_ASSIGN(const auto items, items_of(list));
  const auto as_settings = [](ModelSpec spec) { return ModelSettings{.spec = std::move(spec)}; };
  for (const Value& item : items)
    PORTICO_TRY(add(config, item, read_pipeline(item, config.file).transform(as_settings)));
  return {};
}

/// What uses a library is refused by name.
auto pass_over(const Value& list, Config& /*config*/) -> Result<void> {
  return items_of(list).transform([](const auto&) {});
}

auto read_enable(const Value& value, Config& config) -> Result<void> {
  PORTICO_ASSIGN(config.monitoring.is_on, value.boolean());
  return {};
}

auto read_families(const Value& list, Config& config) -> Result<void> {
  PORTICO_ASSIGN(const auto items, items_of(list));
  for (const Value& item : items) config.monitoring.families.emplace_back(item.text());
  return {};
}

constexpr auto metrics_keys = std::to_array<Key<Config>>({{"enable", read_enable}, {"metrics_list", read_families}});

constexpr auto monitoring_keys = std::to_array<Key<Config>>({
    {"metrics", [](auto& value, auto& config) { return yaml::read_map(value, metrics_keys, config); }},
});

constexpr auto config_keys = std::to_array<Key<Config>>({
    {"model_config_list", read_models},
    {"pipeline_config_list", read_pipelines},
    {"mediapipe_config_list", [](auto& value, auto& config) { return refuse_each(value, config, no_mediapipe); }},
    {"custom_node_library_config_list", pass_over},
    {"custom_loader_config_list", pass_over},
    {"monitoring", [](auto& value, auto& config) { return yaml::read_map(value, monitoring_keys, config); }},
});

auto read_config(const Value& root, const fs::path& file) -> Result<Config> {
  Config config{file};
  if (!root.is(Kind::map)) return root.expected("an object with 'model_config_list'");
  PORTICO_TRY(yaml::read_map(root, config_keys, config));
  if (!member(root, "model_config_list")) return root.problem("'model_config_list' is missing; it may be []");
  return config;
}

/// The first model carries what concerns the whole file.
void hand_over_notes(Config& config, const fs::path& path) {
  const auto first =
      std::ranges::find_if(config.servables, [](const auto& model) { return model.settings.has_value(); });
  if (first == config.servables.end()) return;
  for (const std::string& note : config.notes) {
    first->settings->spec.notes.push_back(std::format("{}, {}", quote(path.native()), note));
    first->text += note;
  }
}

auto entry_of_pipeline(std::string name, const ModelSpec& spec) -> ModelEntry {
  const ModelPlan plan{.versions = {{1, spec.file.path}},
                       .read_version = [spec](auto, const auto&) -> Result<ModelSpec> { return spec; }};
  return {.name = std::move(name), .read_plan = [plan] -> Result<ModelPlan> { return plan; }};
}

auto node_of_flag(std::string_view flag, std::string_view text) -> Result<yaml::Node> {
  yaml::Node node{.kind = Kind::scalar, .text = std::string{text}};
  if (absl::StripLeadingAsciiWhitespace(text).starts_with('{')) {
    PORTICO_ASSIGN(node, parse_json_tree(text));
  }
  node.key = flag;
  if (flag == "model_name") node.key = "name";
  if (flag == "model_path") node.key = "base_path";
  return node;
}

/// Puts the flag where the message has its line and key.
auto in_flag(std::string_view flag, const Error& error) -> Error {
  return Error{error.code, error.message.substr(error.message.find(": ") + 2)}.within(std::format("--{}", flag));
}

}  // namespace

auto is_config(const fs::path& path) -> bool {
  constexpr std::size_t sample_bytes = 64 << 10;
  if (!absl::EqualsIgnoreCase(path.extension().native(), ".json")) return false;
  const auto file = sample_file(path, sample_bytes);
  if (!file) return false;
  if (file->head.contains(R"(_config_list")") || file->head.contains(R"("base_path")")) return true;
  if (file->head.size() == sample_bytes || !check_fetched(*file)) return false;
  // Taking a half-written config for a model's file would unload all its models.
  const auto tree = read_json_tree(path);
  return !tree || tree->children.empty();
}

auto list_config(const fs::path& path) -> Result<std::vector<ModelEntry>> {
  PORTICO_ASSIGN(const yaml::Node root, read_json_tree(path));
  PORTICO_ASSIGN(Config config, read_config(Value{root}, path).transform_error(std::bind_front(in_file, path)));
  hand_over_notes(config, path);

  std::vector<ModelEntry> entries;
  for (auto& [name, settings, text] : config.servables) {
    if (settings && settings->spec.file.format == Format::pipeline) {
      entries.push_back(entry_of_pipeline(name, settings->spec));
    } else if (settings) {
      entries.push_back(entry_of(*std::move(settings), path.parent_path()));
    } else {
      const Failure failure{in_file(path, settings.error())};
      entries.push_back({.name = name, .read_plan = [failure] -> Result<ModelPlan> { return failure; }});
    }
    entries.back().settings = std::move(text);
  }
  return entries;
}

auto read_monitoring(const fs::path& path) -> Result<Monitoring> {
  PORTICO_ASSIGN(const yaml::Node root, read_json_tree(path));
  return read_config(Value{root}, path).transform([](const Config& config) { return config.monitoring; });
}

auto entry_of_flags(const std::map<std::string, std::string>& flags) -> Result<ModelEntry> {
  yaml::Node config{.kind = Kind::map};
  ModelSettings settings;
  // Reading again after each flag tells which one is at fault.
  for (const auto& [flag, text] : flags) {
    const auto blame = std::bind_front(in_flag, flag);
    PORTICO_ASSIGN(config.children.emplace_back(), node_of_flag(flag, text).transform_error(blame));
    PORTICO_ASSIGN(settings, read_model_settings(Value{config}).transform_error(blame));
  }
  return entry_of(std::move(settings), {});
}

}  // namespace portico::ovms
