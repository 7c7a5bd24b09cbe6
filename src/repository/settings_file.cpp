#include "repository/settings_file.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <filesystem>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/time/time.h>

#include "base/text.h"
#include "repository/image_keys.h"
#include "repository/labels.h"
#include "repository/yaml_keys.h"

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

constexpr auto input_keys = std::to_array<Key<InputSettings>>({
    {"image", [](auto& value, auto& input) { return store(input.image, read_image_settings(value)); }},
});

constexpr auto output_keys = std::to_array<Key<Output>>({
    {"labels", [](auto& value, auto& output) { return store(output.settings.labels, labels(value, output.model)); }},
    {"softmax", [](auto& value, auto& output) { return store(output.settings.softmax, value.boolean()); }},
});

auto check_no_delay(const Value& value, BatchingSpec& /*batching*/) -> Result<void> {
  if (absl::Duration delay; absl::ParseDuration(value.text(), &delay) && delay == absl::ZeroDuration()) return {};
  return value.expected("0ms, since requests never wait for a batch to fill");
}

constexpr auto batching_keys = std::to_array<Key<BatchingSpec>>({
    {"max_batch_size", [](auto& value, auto& batching) { return store(batching.max_rows, value.integer(1, 65'536)); }},
    {"max_delay", check_no_delay},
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

auto read_inputs(const Value& value, Model& model) -> Result<void> {
  PORTICO_ASSIGN(const auto entries, value.entries());
  for (const Value& entry : entries) {
    PORTICO_TRY(yaml::read_map(entry, input_keys, model.spec.inputs[std::string{entry.key()}]));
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

constexpr auto model_keys = std::to_array<Key<Model>>({
    {"engine", [](auto& value, auto& model) { return store(model.spec.engine, value.name("an engine's name")); }},
    {"device", [](auto& value, auto& model) { return store(model.spec.device, value.name("a device's name")); }},
    {"precision", [](auto& value, auto& model) { return store(model.spec.precision, precision(value)); }},
    {"batching", [](auto& value, auto& model) { return store(model.spec.batching, batching(value)); }},
    {"inputs", read_inputs},
    {"outputs", read_outputs},
});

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
  if (!path) return {};

  PORTICO_ASSIGN(const yaml::Node root, yaml::read_file(*path));
  Model model{spec, folders, *path};
  const auto read = yaml::read_map(Value{root}, model_keys, model);
  if (!read) return invalid("{}, {}", quote(path->native()), read.error().message);
  return {};
}

}  // namespace portico
