#include "repository/settings_file.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <filesystem>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/time/time.h>

#include "base/text.h"
#include "repository/detect_keys.h"
#include "repository/image_keys.h"
#include "repository/labels.h"
#include "repository/pipeline_keys.h"
#include "repository/text_keys.h"
#include "repository/yaml_keys.h"
#include "repository/yaml_text.h"

namespace portico {
namespace {

namespace fs = std::filesystem;
using yaml::Key;
using yaml::store;
using yaml::Value;
using Kind = yaml::Node::Kind;

struct Model {
  ModelSpec& spec;
  const ModelFolders& folders;
  fs::path file;
  std::size_t label_bytes = 0;  ///< Many outputs could name one large file.
};

struct Input {
  std::string name;
  ModelSpec& spec;
};

struct Output {
  OutputSettings& settings;
  Model& model;
};

auto labels_in_list(const Value& list, const Model& model) -> Result<Labels> {
  Labels labels{.origin = model.file};
  for (const Value& item : list.children()) {
    if (!item.is(Kind::scalar)) return item.expected("a label, in quotes if it is empty or 'null' or holds a colon");
    labels.names.emplace_back(item.text());
  }
  return labels;
}

auto labels(const Value& value, Model& model) -> Result<Labels> {
  if (value.is(Kind::list) && value.size() > 0) return labels_in_list(value, model);
  PORTICO_ASSIGN(const fs::path name, value.name("a file's name or a list of labels"));
  if (name.is_absolute() || std::ranges::contains(name, ".."))
    return value.expected("a path within the model's folder");
  const auto path = model.folders.find(name);
  if (!path) return value.expected("a file in the model's folder, or a list such as [cat, dog]");
  auto labels = read_labels(*path);
  if (!labels) return value.problem(labels.error().message);

  constexpr std::size_t max_bytes = 128 << 20;
  for (const std::string& label : labels->names) model.label_bytes += sizeof(std::string) + label.size();
  if (model.label_bytes <= max_bytes) return labels;
  return value.problem(std::format("the labels of all outputs are over the limit of {}", describe_size(max_bytes)));
}

auto read_shape(const Value& value, PortEdits& port) -> Result<void> {
  port.auto_shape = value.text() == "auto";
  if (port.auto_shape) return {};
  if (!value.is(Kind::list) || value.size() > max_rank)
    return value.expected("auto, or sizes such as [-1, 3, 224, 224]");
  port.shape.emplace();
  for (const Value& item : value.children()) {
    PORTICO_ASSIGN(const std::int64_t size, item.integer(any_size, std::numeric_limits<std::int32_t>::max()));
    port.shape->push_back(size == any_size ? SizeRange{} : SizeRange{size, size});
  }
  return {};
}

auto columns(const Value& value) -> Result<std::vector<std::string>> {
  if (!value.is(Kind::list) || value.size() == 0) return value.expected("a list of names, such as [age, income]");
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const Value& item : value.children()) {
    PORTICO_TRY(store(names.emplace_back(), item.name("a column's name")));
    if (!seen.insert(item.text()).second) return item.problem(quote(item.text()) + " is listed twice");
  }
  return names;
}

constexpr auto input_keys = std::to_array<Key<Input>>({
    {"shape", [](auto& value, auto& input) { return read_shape(value, input.spec.edits.ports[input.name]); }},
    {"image",
     [](auto& value, auto& input) { return store(input.spec.inputs[input.name].image, read_image_settings(value)); }},
    {"columns", [](auto& value, auto& input) { return store(input.spec.inputs[input.name].columns, columns(value)); }},
});

constexpr auto output_keys = std::to_array<Key<Output>>({
    {"labels", [](auto& value, auto& output) { return store(output.settings.labels, labels(value, output.model)); }},
    {"softmax", [](auto& value, auto& output) { return store(output.settings.softmax, value.boolean()); }},
    {"detect", [](auto& value, auto& output) { return store(output.settings.detect, read_detect_settings(value)); }},
});

auto delay(const Value& value) -> Result<Duration> {
  absl::Duration delay;
  if (absl::ParseDuration(value.text(), &delay) && delay >= absl::ZeroDuration() && delay <= absl::Minutes(1)) {
    return absl::ToChronoNanoseconds(delay);
  }
  return value.expected("a time with its unit, such as 500us or 2ms, of at most a minute");
}

constexpr auto batching_keys = std::to_array<Key<BatchingSpec>>({
    {"max_batch_size", [](auto& value, auto& batching) { return store(batching.max_rows, value.integer(1, 65'536)); }},
    {"max_delay", [](auto& value, auto& batching) { return store(batching.max_delay, delay(value)); }},
});

auto batching(const Value& value) -> Result<BatchingSpec> {
  // Programs that speak YAML 1.1 rewrite `off` as `false`.
  if (value.text() == "off" || value.boolean() == false) return BatchingSpec{.mode = BatchingSpec::Mode::off};
  if (!value.is(Kind::map)) return value.expected("off, or a map such as {max_batch_size: 32}");
  BatchingSpec spec{.mode = BatchingSpec::Mode::declared, .max_rows = 0};
  PORTICO_TRY(yaml::read_map(value, batching_keys, spec));
  if (spec.max_rows == 0) return value.problem("'max_batch_size' is missing; it declares that rows are independent");
  return spec;
}

auto precision(const Value& value) -> Result<Precision> {
  using enum Precision;
  return yaml::choose<Precision>(value, {{name_of(fp32), fp32}, {name_of(bf16), bf16}});
}

auto count_or_auto(const Value& value) -> Result<std::optional<unsigned>> {
  if (value.text() == "auto") return std::nullopt;
  if (const auto count = value.integer(1, 4096)) return static_cast<unsigned>(*count);
  return value.expected("auto, or a whole number from 1 to 4096");
}

auto read_inputs(const Value& value, Model& model) -> Result<void> {
  PORTICO_ASSIGN(const auto entries, value.entries());
  for (const Value& entry : entries) {
    Input input{std::string{entry.key()}, model.spec};
    model.spec.inputs.try_emplace(input.name);
    PORTICO_TRY(yaml::read_map(entry, input_keys, input));
  }
  return {};
}

auto read_outputs(const Value& value, Model& model) -> Result<void> {
  PORTICO_ASSIGN(const auto entries, value.entries());
  for (const Value& entry : entries) {
    Output output{model.spec.outputs[std::string{entry.key()}], model};
    PORTICO_TRY(yaml::read_map(entry, output_keys, output));
  }
  return {};
}

/// A bare name that the model's folder lacks is left for the PATH.
auto interpreter(const Value& value, const Model& model) -> Result<std::string> {
  PORTICO_ASSIGN(const fs::path name, value.name("a Python interpreter, or an environment's folder"));
  std::error_code ignored;
  const fs::path path = fs::absolute(model.file.parent_path() / name, ignored);
  return name.has_parent_path() || fs::exists(path, ignored) ? path : name;
}

/// version_keys.h reads it.
auto check_versions_place(const Value& value, Model& model) -> Result<void> {
  if (model.file == model.folders.listings.back().path / settings_file) return {};
  return value.problem("it concerns the whole model; move it to the portico.yaml beside the numbered folders");
}

auto read_pipeline_of(const Value& value, Model& model) -> Result<void>;

constexpr auto model_keys = std::to_array<Key<Model>>({
    {"engine", [](auto& value, auto& model) { return store(model.spec.engine, value.name("an engine's name")); }},
    {"python", [](auto& value, auto& model) { return store(model.spec.python, interpreter(value, model)); }},
    {"device", [](auto& value, auto& model) { return store(model.spec.device, value.name("a device's name")); }},
    {"precision", [](auto& value, auto& model) { return store(model.spec.precision, precision(value)); }},
    {"batching", [](auto& value, auto& model) { return store(model.spec.batching, batching(value)); }},
    {"threads", [](auto& value, auto& model) { return store(model.spec.threads, count_or_auto(value)); }},
    {"replicas", [](auto& value, auto& model) { return store(model.spec.replicas, count_or_auto(value)); }},
    {"versions", check_versions_place},
    {"inputs", read_inputs},
    {"outputs", read_outputs},
    {"text", [](auto& value, auto& model) { return store(model.spec.text, read_text_settings(value, model.folders)); }},
    {"pipeline", read_pipeline_of},
});

auto read_pipeline_of(const Value& value, Model& model) -> Result<void> {
  const auto read_labels = [&](const Value& list) { return labels(list, model); };
  const auto read_settings = [&](const Value& settings, ModelSpec& spec) {
    Model part{spec, model.folders, model.file};
    return yaml::read_map(settings, model_keys, part);
  };
  return read_pipeline(value, {model.folders, model.file, read_labels, read_settings}, model.spec);
}

auto is_misnamed(const fs::path& path) -> bool {
  constexpr std::array<std::string_view, 4> spellings{settings_file, "portico.yml", "portico.yaml.txt",
                                                      "portico.yml.txt"};
  return path.filename() != settings_file &&
         std::ranges::contains(spellings, absl::AsciiStrToLower(path.filename().native()));
}

}  // namespace

auto apply_settings_file(const ModelFolders& folders, ModelSpec& spec) -> Result<void> {
  for (const Listing& listing : folders.listings) {
    if (const auto misnamed = std::ranges::find_if(listing.files, is_misnamed); misnamed != listing.files.end()) {
      return invalid("{} would not be read; rename it to {}, or remove it", quote(misnamed->native()), settings_file);
    }
  }
  const auto path = folders.find(settings_file);
  if (!folders.listings.empty()) spec.settings_path = path.value_or(folders.listings.back().path / settings_file);
  if (!path) return {};

  PORTICO_ASSIGN(const yaml::Node root, yaml::read_file(*path));
  Model model{spec, folders, *path};
  const auto read = yaml::read_map(Value{root}, model_keys, model);
  if (!read) return invalid("{}, {}", quote(path->native()), read.error().message);
  return {};
}

auto apply_settings_text(std::string_view text, ModelSpec& spec) -> Result<void> {
  PORTICO_ASSIGN(const yaml::Node root, yaml::read_text(text));
  const ModelFolders nowhere{.listings = {Listing{}}};
  Model model{spec, nowhere};
  return yaml::read_map(Value{root}, model_keys, model);
}

}  // namespace portico
