#pragma once

// Models whose one file holds text. Loading copies it into `platform`, and fails on "broken".

#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <utility>

#include "base/text.h"
#include "rollout/source.h"
#include "serving/catalog.h"

namespace portico::testing {

inline auto contents_of(const std::filesystem::path& path) -> std::string {
  std::string text;
  std::getline(std::ifstream{path}, text);
  return text;
}

inline auto load_text(ModelSpec spec) -> Result<ModelHandle> {
  spec.platform = contents_of(spec.file.path) + spec.platform;
  if (spec.platform.starts_with("broken")) return invalid("it is broken");
  if (spec.platform == "unsupported") return fail(Errc::unsupported, "it is not offered");
  return std::make_shared<const ModelVersion>(ModelVersion{.spec = std::move(spec)});
}

/// The folder holds numbered folders with a file "model", and perhaps a side file "suffix.txt".
inline auto text_entry(const std::filesystem::path& folder, ModelPlan settings = {}) -> ModelEntry {
  settings.read_version = [folder](std::int64_t, const std::filesystem::path& place) -> Result<ModelSpec> {
    return ModelSpec{.file = {place / "model"}, .platform = contents_of(folder / "suffix.txt")};
  };
  return {.name = folder.filename(),
          .watched = {folder},
          .settings = std::format("{} {} {}", settings.policy.count, settings.policy.numbers, settings.aliases),
          .read_plan = [folder, settings] -> Result<ModelPlan> {
            if (contents_of(folder / "suffix.txt") == "?") return invalid("its settings are wrong");
            if (!std::filesystem::exists(folder)) return invalid("its folder has gone");
            ModelPlan plan = settings;
            for (const auto& item : std::filesystem::directory_iterator{folder}) {
              if (const auto number = parse_number<int>(item.path().filename().native())) plan.versions[*number] = item;
            }
            return plan;
          }};
}

/// What a request would get: the model's text, or the error.
inline auto answer(const Catalog& catalog, std::string_view name, std::string_view version = "") -> std::string {
  const auto model = catalog.find(name, version);
  return model ? (*model)->spec.platform : model.error().message;
}

}  // namespace portico::testing
