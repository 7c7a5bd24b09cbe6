#include "repository/pipeline_keys.h"

#include <algorithm>
#include <array>
#include <format>
#include <limits>
#include <memory>
#include <ranges>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "repository/companions.h"
#include "repository/model_entry.h"
#include "repository/yaml_keys.h"
#include "serving/pipeline_spec.h"

namespace portico {
namespace {

namespace fs = std::filesystem;
using yaml::Key;
using yaml::store;
using yaml::Value;
using Kind = yaml::Node::Kind;

/// A pipeline, or a group of steps within one.
struct Scope {
  const PipelineContext& context;
  std::vector<fs::path>& watched;
  PipelineSpec spec{.inputs_skip_steps = true};
  std::vector<std::string> step_names;

  auto has_input(std::string_view name) const -> bool {
    return std::ranges::contains(spec.inputs, name, &PipelineInput::name);
  }
};

struct Step {
  const Value& whole;
  Scope& scope;
  StepSpec spec;
};

auto member(const Value& map, std::string_view key) -> std::optional<Value> {
  const auto members = map.children();
  const auto found = std::ranges::find(members, key, &Value::key);
  return found == members.end() ? std::nullopt : std::optional{*found};
}

auto link_in(const Value& value, const Scope& scope) -> Result<Link> {
  PORTICO_ASSIGN(const std::string text, value.name("an input's name, a step's name, or STEP.OUTPUT"));
  if (scope.has_input(text)) return Link{"", text};
  const std::size_t dot = text.find('.');  // Tensors' names may have more.
  Link link{text.substr(0, dot), dot == std::string::npos ? "" : text.substr(dot + 1)};
  if (std::ranges::contains(scope.step_names, link.step)) return link;
  return value.problem(std::format("{} names no input or step; the inputs are {} and the steps are {}", quote(text),
                                   quote_all(scope.spec.inputs, &PipelineInput::name), quote_all(scope.step_names)));
}

auto links_in(const Value& value, const Scope& scope) -> Result<std::vector<Link>> {
  std::vector<Link> links;
  for (const Value& item : value.is(Kind::list) && value.size() > 0 ? value.children() : std::vector{value}) {
    PORTICO_TRY(store(links.emplace_back(), link_in(item, scope)));
  }
  return links;
}

auto type_in(const Value& value) -> Result<DType> {
  if (const auto type = dtype_named(absl::AsciiStrToUpper(value.text()))) return *type;
  return value.expected("one of " + quote_all(dtypes, &DTypeRow::name));
}

auto shape_in(const Value& value) -> Result<Shape> {
  if (!value.is(Kind::list) || value.size() > max_rank) return value.expected("sizes such as [-1, 3, 224, 224]");
  Shape shape;
  for (const Value& size : value.children()) {
    PORTICO_TRY(store(shape.emplace_back(), size.integer(any_size, std::numeric_limits<std::int32_t>::max())));
  }
  return shape;
}

constexpr auto input_keys = std::to_array<Key<PipelineInput>>({
    {"type", [](auto& value, auto& input) { return store(input.type, type_in(value)); }},
    {"shape", [](auto& value, auto& input) { return store(input.shape, shape_in(value)); }},
    {"optional", [](auto& value, auto& input) { return store(input.optional, value.boolean()); }},
});

auto read_inputs(const Value& value, Scope& scope) -> Result<void> {
  if (value.is(Kind::scalar)) return value.expected("a list of names such as [image], or a map from names to details");
  for (const Value& item : value.children()) {
    PipelineInput& input = scope.spec.inputs.emplace_back(std::string{item.key()});
    PORTICO_TRY(value.is(Kind::list) ? store(input.name, item.name("a name"))
                                     : yaml::read_map(item, input_keys, input));
  }
  return {};
}

auto read_outputs(const Value& value, Scope& scope) -> Result<void> {
  if (!value.is(Kind::map) || value.size() == 0) return value.expected("a map such as {label: classify.label}");
  for (const Value& entry : value.children()) {
    PORTICO_ASSIGN(auto from, links_in(entry, scope));
    scope.spec.outputs.push_back({std::string{entry.key()}, std::move(from)});
  }
  return {};
}

auto read_feeds(const Value& value, Step& step, bool each) -> Result<void> {
  const bool is_named = value.is(Kind::map);
  if (!is_named && member(step.whole, "steps")) return value.expected("a map that names each tensor for the steps");
  for (const Value& entry : is_named ? value.children() : std::vector{value}) {
    PORTICO_ASSIGN(auto from, links_in(entry, step.scope));
    step.spec.inputs.push_back({std::string{is_named ? entry.key() : ""}, std::move(from), each});
  }
  return {};
}

auto read_condition(const Value& value, Step& step, bool negated) -> Result<void> {
  if (step.spec.when) return value.problem("a step may have 'when' or 'unless', but not both");
  PORTICO_ASSIGN(Link link, link_in(value, step.scope));
  step.spec.when = {std::move(link), negated};
  return {};
}

auto read_keep_axis(const Value& value, Step& step) -> Result<void> {
  PORTICO_ASSIGN(const bool keeps, value.boolean());
  step.spec.item_form = keeps ? ItemForm::row : ItemForm::slice;
  return {};
}

auto read_model(const Value& value, Step& step) -> Result<void> {
  ModelReference model;
  PORTICO_ASSIGN(model.name, value.name("a model's name"));
  if (const auto version = member(step.whole, "version")) {
    PORTICO_ASSIGN(model.version, version->name("a number or an alias"));
  }
  step.spec.target = std::move(model);
  return {};
}

/// The files beside a part describe it, unless they are the pipeline's own.
auto spec_of_part(const fs::path& place, Scope& scope) -> Result<ModelSpec> {
  PORTICO_ASSIGN(ModelFile file, find_model_at(place));
  const ModelFolders folders = folders_of(file);
  for (const Listing& listing : folders.listings) scope.watched.push_back(listing.path);
  std::error_code ignored;
  if (folders.listings.empty() ||
      fs::equivalent(folders.find(settings_file).value_or(""), scope.context.file, ignored)) {
    return ModelSpec{.file = std::move(file)};
  }
  return with_companions({.file = std::move(file)});
}

auto read_part(const Value& value, Step& step) -> Result<void> {
  const PipelineContext& context = step.scope.context;
  PORTICO_ASSIGN(const fs::path name, value.name("the path of a model's file or folder"));
  if (name.is_absolute() || std::ranges::contains(name, "..")) {
    return value.expected("a path within the pipeline's folder; to call a model that is served, use 'model'");
  }
  auto spec = spec_of_part(context.folders.find(name).value_or(context.file.parent_path() / name), step.scope);
  if (!spec) return value.problem(spec.error().message);
  if (const auto settings = member(step.whole, "settings")) PORTICO_TRY(context.read_settings(*settings, *spec));
  for (const OutputSettings& output : std::views::values(spec->outputs)) {
    if (output.labels) step.scope.watched.emplace_back(output.labels->origin);
  }
  step.spec.target = PartSpec{*std::move(spec)};
  return {};
}

auto read_built_in(const Value& value, Step& step) -> Result<void> {
  const auto read_labels = [&scope = step.scope](const Value& labels) {
    auto read = scope.context.read_labels(labels);
    if (read) scope.watched.emplace_back(read->origin);
    return read;
  };
  const yaml::Node none{.line = step.whole.line()};
  const Value options = member(step.whole, "options").value_or(Value{none});
  return store(step.spec.target, read_step_settings(value, options, read_labels));
}

auto read_steps(const Value& value, Scope& scope) -> Result<void>;

auto read_group(const Value& value, Step& step) -> Result<void> {
  Scope group{step.scope.context, step.scope.watched};
  for (const Feed& feed : step.spec.inputs) group.spec.inputs.push_back({std::get<std::string>(feed.port)});
  PORTICO_TRY(read_steps(value, group));
  const auto outputs = member(step.whole, "outputs");
  if (!outputs) return step.whole.problem("'outputs' is missing; it names what the steps give back");
  PORTICO_TRY(read_outputs(*outputs, group));
  step.spec.target = SharedPipeline{std::make_shared<const PipelineSpec>(std::move(group.spec))};
  return {};
}

auto read_elsewhere(const Value& /*value*/, Step& /*step*/) -> Result<void> { return {}; }

constexpr auto step_keys = std::to_array<Key<Step>>({
    {"inputs", [](auto& value, auto& step) { return read_feeds(value, step, false); }},
    {"each", [](auto& value, auto& step) { return read_feeds(value, step, true); }},
    {"keep_axis", read_keep_axis},
    {"when", [](auto& value, auto& step) { return read_condition(value, step, false); }},
    {"unless", [](auto& value, auto& step) { return read_condition(value, step, true); }},
    {"signature", [](auto& value, auto& step) { return store(step.spec.signature, value.name("a signature's name")); }},
    {"model", read_model},
    {"version", read_elsewhere},
    {"file", read_part},
    {"settings", read_elsewhere},
    {"builtin", read_built_in},
    {"options", read_elsewhere},
    {"steps", read_group},
    {"outputs", read_elsewhere},
});

auto check_keys_agree(const Value& step) -> Result<void> {
  const auto has = [&](std::string_view key) { return member(step, key).has_value(); };
  constexpr auto targets = std::to_array<std::string_view>({"model", "file", "builtin", "steps"});
  if (std::ranges::count_if(targets, has) != 1)
    return step.problem("a step needs exactly one of " + quote_all(targets));

  const auto companions = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"version", "model"},
      {"settings", "file"},
      {"options", "builtin"},
      {"outputs", "steps"},
      {"keep_axis", "each"},
      {"signature", has("file") ? "file" : "model"},
  });
  for (const auto& [key, needed] : companions) {
    if (has(key) && !has(needed)) return member(step, key)->problem(std::format("it goes only with '{}'", needed));
  }
  return {};
}

auto read_steps(const Value& value, Scope& scope) -> Result<void> {
  PORTICO_ASSIGN(const auto entries, value.entries());
  for (const Value& entry : entries) {
    if (entry.key().empty() || entry.key().contains('.')) return entry.problem("a step needs a name with no '.' in it");
    if (scope.has_input(entry.key())) return entry.problem("an input has this name too; rename one of them");
    scope.step_names.emplace_back(entry.key());
  }
  for (const Value& entry : entries) {
    Step step{entry,
              scope,
              {.name = std::string{entry.key()},
               .origin = std::format("{}, line {}", quote(scope.context.file.native()), entry.line())}};
    PORTICO_TRY(yaml::read_map(entry, step_keys, step));
    PORTICO_TRY(check_keys_agree(entry));
    scope.spec.steps.push_back(std::move(step.spec));
  }
  return {};
}

constexpr auto pipeline_keys = std::to_array<Key<Scope>>({
    {"inputs", read_inputs},
    {"steps", read_steps},
    {"outputs", read_outputs},
});

auto has_settings_of_one_model(const ModelSpec& spec) -> bool {
  const ModelSpec usual;
  return spec.engine != usual.engine || spec.python != usual.python || spec.device != usual.device ||
         spec.precision != usual.precision || spec.batching != usual.batching || spec.threads != usual.threads ||
         spec.replicas != usual.replicas || spec.edits != usual.edits;
}

}  // namespace

auto read_pipeline(const Value& value, const PipelineContext& context, ModelSpec& spec) -> Result<void> {
  if (spec.file.format != Format::pipeline) {
    return value.problem(std::format("it cannot apply to {}; a pipeline is a folder that is served as a whole",
                                     quote(spec.file.path.native())));
  }
  if (has_settings_of_one_model(spec)) {
    return value.problem(
        "'engine', 'python', 'device', 'precision', 'batching', 'threads', 'replicas' and an input's 'shape' do not "
        "apply to a pipeline as a whole; move them to a step's 'settings', or to its model's own portico.yaml");
  }
  std::vector<fs::path> watched;
  Scope scope{context, watched};
  PORTICO_TRY(yaml::read_map(value, pipeline_keys, scope));
  if (scope.spec.outputs.empty()) return value.problem("'outputs' is missing; it names what clients get");
  scope.spec.watched = std::move(watched);
  spec.pipelines[""] = {std::make_shared<const PipelineSpec>(std::move(scope.spec))};
  return {};
}

auto describes_pipeline(const ModelFolders& folders) -> bool {
  const auto path = folders.find(settings_file);
  if (!path) return false;
  if (const auto root = yaml::read_file(*path)) return member(Value{*root}, "pipeline").has_value();
  const auto file = sample_file(*path, 1 << 20);
  return file && file->head.contains("pipeline:");
}

}  // namespace portico
