#include "repository/mindspore/servable.h"

#include <algorithm>
#include <format>
#include <functional>
#include <ranges>
#include <system_error>
#include <utility>

#include <boost/json/array.hpp>
#include <boost/json/parse.hpp>

#include "base/text.h"
#include "repository/folders.h"
#include "repository/json_file.h"
#include "repository/settings_file.h"
#include "repository/version_keys.h"
#include "serving/pipeline_spec.h"

namespace portico::mindspore {
namespace {

namespace fs = std::filesystem;
using Json = boost::json::value;

// Among a spec's properties.
constexpr const char* folder_key = "model_folder";
constexpr const char* digest_key = "source_digest";

auto python_files(const Listing& listing) -> std::vector<fs::path> {
  const auto is_python = [](const fs::path& file) { return file.extension() == ".py"; };
  return {std::from_range, listing.files | std::views::filter(is_python)};
}

/// The versions share these files, so their own stamps do not cover them. In the spec, this makes a change a reload.
auto digest_of_sources(const Listing& listing) -> std::string {
  constexpr std::size_t most_read = 16UZ << 20;
  std::string digest;
  for (const fs::path& file : python_files(listing)) {
    if (const auto text = sample_file(file, most_read))
      digest += std::format("{:x} ", std::hash<std::string>{}(text->head));
  }
  return digest;
}

auto read_version(const fs::path& folder, std::int64_t /*version*/, const fs::path& place) -> Result<ModelSpec> {
  ModelSpec spec{.file = {folder / servable_config, Format::servable_config}};
  ModelFolders folders;
  if (place != spec.file.path) {
    PORTICO_ASSIGN(folders.listings.emplace_back(), list_folder(place));
  }
  PORTICO_ASSIGN(folders.listings.emplace_back(), list_folder(folder));
  PORTICO_TRY(apply_settings_file(folders, spec));
  spec.engine_properties[folder_key] = folders.listings.front().path;
  spec.engine_properties[digest_key] = digest_of_sources(folders.listings.back());
  return spec;
}

auto plan_of_folder(const fs::path& folder) -> Result<ModelPlan> {
  PORTICO_ASSIGN(const Listing listing, list_folder(folder));
  ModelPlan plan{.read_version = std::bind_front(read_version, folder)};
  for (const fs::path& inner : listing.folders) {
    if (const auto version = version_of_folder(inner)) plan.versions.emplace(*version, inner);
  }
  if (plan.versions.empty()) plan.versions = {{1, folder / servable_config}};
  PORTICO_TRY(apply_version_settings(listing, plan));
  return plan;
}

/// The servable's settings are those of each of its models.
auto declare_model(const ModelSpec& servable, std::string_view key, const Json& entry) -> Result<DeclaredModel> {
  DeclaredModel model{std::string{key}, servable, {.has_rows = entry.at("has_rows").as_bool()}};
  for (const Json& position : entry.at("whole_inputs").as_array()) {
    model.form.whole_inputs.push_back(position.to_number<std::size_t>());
  }

  ModelSpec& spec = model.spec;
  spec.name = std::format("{}/{}", servable.name, key);
  spec.notes.clear();
  spec.engine_properties.erase(folder_key);
  spec.engine_properties.erase(digest_key);
  const fs::path path = fs::path{servable.engine_properties.at(folder_key)} / key;
  std::error_code ignored;
  PORTICO_ASSIGN(spec.file, identify_model_file(fs::is_directory(path, ignored) ? path / saved_model_graph : path));

  using enum BatchingSpec::Mode;
  if (!model.form.whole_inputs.empty()) spec.batching.mode = off;
  if (model.form.has_rows && spec.batching.mode == automatic) spec.batching.mode = declared;
  return model;
}

auto link_of(const Json& source) -> Link {
  return {std::string{text_of(source.at(0))}, source.at(1).to_number<std::size_t>()};
}

auto step_of(const Json& stage, const ServablePlan& plan) -> StepSpec {
  StepSpec step{.name = std::string{text_of(stage.at("name"))}};
  const std::string_view target = text_of(stage.at("target"));
  const ModelSpec& servable = plan.spec;
  if (const auto model = std::ranges::find(plan.models, target, &DeclaredModel::key);
      stage.at("kind") == "model" && model != plan.models.end()) {
    step.target = PartSpec{model->spec};
  } else {
    step.target = PartSpec{
        {.name = std::format("{}/functions", servable.name), .file = servable.file, .python = servable.python}};
    step.signature = target;
  }
  for (const Json& source : stage.at("inputs").as_array()) {
    step.inputs.push_back({.port = step.inputs.size(), .from = {link_of(source)}});
  }
  return step;
}

auto pipeline_of(const Json& method, const ServablePlan& plan) -> SharedPipeline {
  PipelineSpec pipeline;
  for (const Json& name : method.at("inputs").as_array()) pipeline.inputs.push_back({std::string{text_of(name)}});
  for (const Json& stage : method.at("stages").as_array()) pipeline.steps.push_back(step_of(stage, plan));
  for (const auto& [name, source] : method.at("outputs").as_object()) {
    pipeline.outputs.push_back({std::string{name}, {link_of(source)}});
  }
  return {std::make_shared<const PipelineSpec>(std::move(pipeline))};
}

/// Protocols that name no method get `predict`, or the only one.
void choose_default(std::map<std::string, SharedPipeline>& methods) {
  const auto chosen = methods.size() == 1 ? methods.begin() : methods.find("predict");
  if (chosen != methods.end()) methods.emplace("", chosen->second);
}

}  // namespace

auto is_servable(const Listing& listing) -> bool {
  return std::ranges::contains(listing.files, servable_config, &fs::path::filename);
}

auto entry_of_servable(const Listing& listing) -> ModelEntry {
  ModelEntry entry{.watched = python_files(listing), .read_plan = std::bind_front(plan_of_folder, listing.path)};
  entry.watched.push_back(listing.path);
  return entry;
}

auto plan_servable(const ModelSpec& spec, std::string_view description) -> Result<ServablePlan> try {
  const Json root = boost::json::parse(description);
  ServablePlan plan{.spec = {.name = spec.name,
                             .version = spec.version,
                             .file = spec.file,
                             .python = spec.python,
                             .device = spec.device,
                             .precision = spec.precision,
                             .notes = spec.notes}};
  for (const auto& [key, declared] : root.at("models").as_object()) {
    PORTICO_ASSIGN(plan.models.emplace_back(), declare_model(spec, key, declared));
  }
  for (const auto& [name, method] : root.at("methods").as_object()) {
    plan.spec.pipelines.emplace(name, pipeline_of(method, plan));
  }
  choose_default(plan.spec.pipelines);
  for (const Json& note : root.at("notes").as_array()) plan.spec.notes.emplace_back(text_of(note));
  return plan;
} catch (const boost::system::system_error& error) {
  return fail(Errc::internal, "the worker's description of {} cannot be read: {}", quote(spec.file.path.native()),
              error.what());
}

}  // namespace portico::mindspore
