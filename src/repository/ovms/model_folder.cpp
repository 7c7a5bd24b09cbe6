#include "repository/ovms/model_folder.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <string>
#include <system_error>
#include <utility>

#include <absl/strings/match.h>

#include "base/text.h"
#include "repository/companions.h"
#include "repository/folders.h"
#include "repository/model_entry.h"
#include "repository/model_file.h"
#include "repository/ovms/json_tree.h"
#include "repository/ovms/plugin_config.h"
#include "repository/remote.h"
#include "repository/version_keys.h"
#include "repository/yaml_keys.h"

namespace portico::ovms {
namespace {

namespace fs = std::filesystem;
using yaml::Value;

constexpr std::string_view mapping_file = "mapping_config.json";
constexpr std::string_view mediapipe_graph = "graph.pbtxt";

auto is_file(const fs::path& path) -> bool {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// The first format that is there wins.
auto model_file_in(const Listing& listing) -> Result<ModelFile> {
  struct Extensions {
    std::string_view graph;
    std::string_view weights;
  };
  constexpr auto search_order = std::to_array<Extensions>(
      {{".xml", ".bin"}, {".onnx", ""}, {".pdmodel", ".pdiparams"}, {".pb", ""}, {".tflite", ""}});
  for (const auto& [graph, weights] : search_order) {
    Listing of_format = listing;
    std::erase_if(of_format.files, [&](fs::path file) {
      return !absl::EqualsIgnoreCase(file.extension().native(), graph) ||
             (!weights.empty() && !is_file(file.replace_extension(weights)));
    });
    if (auto file = find_model_file(of_format)) return *std::move(file);
  }
  if (auto incomplete = find_model_file(listing)) return *std::move(incomplete);
  return no_model_in(listing);
}

auto read_names(const Value& value, std::map<std::string, std::string>& names) -> Result<void> {
  if (!value.is(yaml::Node::Kind::map)) return value.expected(R"(an object such as {"name in the model": "new name"})");
  for (const Value& entry : value.children()) {
    PORTICO_TRY(yaml::store(names[std::string{entry.key()}], entry.name("the name that clients use")));
  }
  return {};
}

constexpr auto mapping_keys = std::to_array<yaml::Key<GraphEdits>>({
    {"inputs", [](auto& value, auto& edits) { return read_names(value, edits.input_names); }},
    {"outputs", [](auto& value, auto& edits) { return read_names(value, edits.output_names); }},
});

auto read_mapping(const fs::path& path, GraphEdits& edits) -> Result<void> {
  std::error_code ignored;
  if (!fs::exists(fs::symlink_status(path, ignored))) return {};
  PORTICO_ASSIGN(const yaml::Node tree, read_json_tree(path));
  const Value root{tree};
  if (root.is(yaml::Node::Kind::map)) {
    return yaml::read_map(root, mapping_keys, edits).transform_error(std::bind_front(in_file, path));
  }
  return Failure{in_file(path, root.expected("an object with 'inputs' or 'outputs'").error())};
}

/// As OpenCV decodes and resizes them.
auto image_rules() -> ImageSettings {
  return {.size_from_file = true, .antialias = false, .exact_decode = true, .upright = false, .color = ImageColor::bgr};
}

auto read_version(ModelSpec spec, const fs::path& place) -> Result<ModelSpec> {
  const bool is_single_file = is_file(place);
  PORTICO_ASSIGN(spec.file, is_single_file ? identify_model_file(place) : list_folder(place).and_then(model_file_in));
  PORTICO_TRY(read_mapping((is_single_file ? place.parent_path() : place) / mapping_file, spec.edits));
  PORTICO_ASSIGN(spec, with_companions(std::move(spec)));

  // Clients rely on these, whatever the files from a model hub say.
  spec.found_image = image_rules();
  if (spec.engine != "openvino") return spec;
  spec.edits.library_names = true;
  if (would_use_bf16(spec)) {
    spec.notes.emplace_back(
        R"(it runs in FP32, where OVMS would use BF16 on this CPU; for that speed and its rounding, )"
        R"(set 'plugin_config' to {"INFERENCE_PRECISION_HINT": "bf16"})");
  }
  return spec;
}

auto refuse_graph(const fs::path& folder) -> Result<void> {
  if (!is_file(folder / mediapipe_graph)) return {};
  return fail(Errc::unsupported, "{}: {}", quote((folder / mediapipe_graph).native()), no_mediapipe);
}

auto read_plan(const ModelSettings& model, const fs::path& graph_folder) -> Result<ModelPlan> {
  PORTICO_TRY(refuse_graph(graph_folder));
  ModelPlan plan{.policy = model.policy, .read_version = [spec = model.spec](auto, const fs::path& place) {
                   return read_version(spec, place);
                 }};
  if (is_file(model.base_path)) {
    const bool is_saved_model = model.base_path.filename() == saved_model_graph;
    plan.versions = {{1, is_saved_model ? (model.base_path / "..").lexically_normal() : model.base_path}};
    return plan;
  }
  PORTICO_ASSIGN(const Listing listing, list_folder(model.base_path));
  for (const fs::path& folder : listing.folders) {
    if (const auto version = version_of_folder(folder); version > 0) plan.versions.emplace(*version, folder);
  }
  PORTICO_TRY(apply_version_settings(listing, plan));
  return plan;
}

}  // namespace

auto entry_of(ModelSettings model, const fs::path& root) -> ModelEntry {
  const std::string address = remote::is_url(model.base_path.native()) ? model.base_path.native() : "";
  if (!address.empty()) model.base_path = remote::folder_of(address);
  const fs::path graph_folder = root / (model.base_path.empty() ? fs::path{model.spec.name} : model.base_path);
  model.base_path = root / model.base_path;
  if (model.base_path.empty()) model.base_path = ".";

  ModelEntry entry{.name = model.spec.name, .watched = {model.base_path}, .remote = address};
  if (is_file(model.base_path)) {
    entry.watched = companion_paths(model.base_path.parent_path());
    entry.watched.push_back(model.base_path.parent_path() / mapping_file);
  }
  entry.read_plan = std::bind_front(read_plan, std::move(model), graph_folder);
  return entry;
}

}  // namespace portico::ovms
