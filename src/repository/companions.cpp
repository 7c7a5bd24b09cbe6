#include "repository/companions.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <boost/json/array.hpp>

#include "base/text.h"
#include "repository/folders.h"
#include "repository/hub_image.h"
#include "repository/json_file.h"
#include "repository/labels.h"
#include "repository/settings_file.h"
#include "serving/pipeline_spec.h"

namespace portico {
namespace {

using Json = boost::json::value;

struct JsonFile {
  std::filesystem::path path;
  Json root;  ///< Null if the file is absent or unreadable.
  std::optional<Error> problem;

  auto within(const Error& error) const -> Error { return error.within(quote(path.native())); }
};

auto read_json(const ModelFolders& folders, std::string_view name) -> JsonFile {
  const auto path = folders.find(name);
  if (!path) return {};
  auto root = read_json_object(*path);
  if (!root) return {.path = *path, .problem = root.error()};
  return {*path, *std::move(root)};
}

auto find_image(const JsonFile& processor, const JsonFile& config) -> std::optional<Result<ImageSettings>> {
  if (processor.problem) return Failure{*processor.problem};
  if (const auto image = image_from_processor(processor.root, text_of(member(config.root, "model_type")))) {
    return image->transform_error([&](const Error& error) { return processor.within(error); });
  }
  if (config.problem) return Failure{*config.problem};
  if (const auto image = image_from_timm(config.root)) {
    return image->transform_error([&](const Error& error) { return config.within(error); });
  }
  return std::nullopt;
}

auto with_image_remedy(const Error& error) -> Error {
  return {Errc::invalid_argument, std::format("{}. To send pictures, set the input's 'image' in {}, or send tensors",
                                              error.message, settings_file)};
}

/// From a list, or an object whose keys are indices. Transformers calls a class with no name LABEL_0, LABEL_1...
auto names_by_index(const Json& table) -> Result<std::vector<std::string>> {
  std::vector<std::string> names;
  const auto put = [&](std::size_t index, const Json& name) -> Result<void> {
    if (index >= max_labels) return invalid("the class {} is past the limit of {} labels", index, max_labels);
    if (!name.is_string() && !name.is_int64()) return invalid("the label of class {} is not text", index);
    names.resize(std::max(names.size(), index + 1));
    names[index] = name.is_int64() ? std::to_string(name.get_int64()) : std::string{text_of(name)};
    if (names[index] == std::format("LABEL_{}", index)) names[index].clear();
    return {};
  };
  if (const auto* list = table.if_array()) {
    for (const Json& name : *list) PORTICO_TRY(put(names.size(), name));
  } else if (const auto* object = table.if_object()) {
    for (const auto& [key, name] : *object) {
      const auto index = parse_number<std::size_t>(key);
      if (!index) return invalid("the labels have the key {}; expected a class's index", quote(key));
      PORTICO_TRY(put(*index, name));
    }
  }
  return names;
}

auto find_labels(const ModelFolders& folders, const JsonFile& config) -> Result<std::optional<Labels>> {
  if (const auto path = folders.find(labels_file)) return read_labels(*path);
  if (config.problem) return Failure{*config.problem};
  for (const std::string_view key : {"id2label", "label_names"}) {
    auto names = names_by_index(member(config.root, key));
    if (!names) return Failure{config.within(names.error())};
    if (!std::ranges::all_of(*names, &std::string::empty)) return Labels{*std::move(names), config.path};
  }
  return std::nullopt;
}

/// Then it is not meant for the pipeline's own outputs.
auto is_read_by_a_step(const ModelSpec& spec, const std::optional<std::filesystem::path>& file) -> bool {
  return std::ranges::any_of(
      spec.pipelines, [&](const auto& named) { return std::ranges::contains(named.second.spec->watched, file); });
}

}  // namespace

auto with_companions(ModelSpec spec) -> Result<ModelSpec> {
  const ModelFolders folders = folders_of(spec.file);
  if (folders.note) spec.notes.push_back(*folders.note);
  PORTICO_TRY(apply_settings_file(folders, spec));

  const JsonFile config = read_json(folders, config_file);
  if (const auto image = find_image(read_json(folders, processor_file), config)) {
    spec.found_image = image->transform_error(with_image_remedy);
  }
  if (is_read_by_a_step(spec, folders.find(labels_file))) return spec;
  if (auto labels = find_labels(folders, config)) {
    spec.found_labels = *std::move(labels);
  } else {
    spec.notes.push_back(labels.error().message + ". No labels are taken from that file");
  }
  return spec;
}

}  // namespace portico
