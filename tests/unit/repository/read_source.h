#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "repository/source.h"

namespace portico::testing {

struct FoundModel {
  std::string name;
  Result<ModelSpec> spec;
};

/// The model's highest version.
inline auto read_latest(const ModelEntry& entry) -> Result<ModelSpec> {
  PORTICO_ASSIGN(const ModelPlan plan, entry.read_plan());
  if (plan.versions.empty()) return invalid("no version");
  const auto& [number, place] = *plan.versions.rbegin();
  PORTICO_ASSIGN(ModelSpec spec, plan.read_version(number, place));
  spec.name = entry.name;
  spec.version = number;
  return spec;
}

inline auto read_source(std::string_view argument) -> std::vector<FoundModel> {
  const Source source = open_source(argument);
  const auto entries = source.list();
  if (!entries) return {{source.stand_in, Failure{entries.error()}}};
  std::vector<FoundModel> models;
  for (const ModelEntry& entry : *entries) models.push_back({entry.name, read_latest(entry)});
  return models;
}

}  // namespace portico::testing
