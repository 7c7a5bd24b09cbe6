#include "repository/version_keys.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <string>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "repository/folders.h"
#include "repository/yaml_keys.h"

namespace portico {
namespace {

using yaml::Key;
using yaml::store;
using yaml::Value;
using Kind = yaml::Node::Kind;

auto version_number(const Value& value) -> Result<std::int64_t> {
  return value.integer(0, std::numeric_limits<std::int64_t>::max());
}

constexpr auto latest_keys = std::to_array<Key<VersionPolicy>>({
    {"latest", [](auto& value, auto& policy) { return store(policy.count, value.integer(1, 1'000'000)); }},
});

auto policy_in(const Value& value) -> Result<VersionPolicy> {
  VersionPolicy policy;
  if (value.text() == "all") {
    policy.kind = VersionPolicy::Kind::all;
  } else if (value.is(Kind::map) && value.size() > 0) {
    PORTICO_TRY(yaml::read_map(value, latest_keys, policy));
  } else if (value.is(Kind::list) && value.size() > 0) {
    policy.kind = VersionPolicy::Kind::listed;
    for (const Value& item : value.children()) PORTICO_TRY(store(policy.numbers.emplace_back(), version_number(item)));
  } else if (value.text() != "latest") {
    return value.expected("latest, all, a count such as {latest: 2}, or a list of versions such as [3, 4]");
  }
  return policy;
}

/// It stands in a URL where a number would.
auto is_alias(std::string_view name) -> bool {
  const auto is_plain = [](char letter) {
    return absl::ascii_isalnum(letter) || std::string_view{"-_."}.contains(letter);
  };
  return !name.empty() && absl::ascii_isalpha(name.front()) && std::ranges::all_of(name, is_plain);
}

auto read_aliases(const Value& value, ModelPlan& plan) -> Result<void> {
  PORTICO_ASSIGN(const auto entries, value.entries());
  for (const Value& entry : entries) {
    if (!is_alias(entry.key())) {
      return entry.problem(
          "an alias starts with a letter and holds letters, digits, '-', '_' and '.', as in {stable: 3}");
    }
    PORTICO_TRY(store(plan.aliases[std::string{entry.key()}], version_number(entry)));
  }
  return {};
}

constexpr auto version_keys = std::to_array<Key<ModelPlan>>({
    {"serve", [](auto& value, auto& plan) { return store(plan.policy, policy_in(value)); }},
    {"aliases", read_aliases},
});

auto read_versions(const Value& root, ModelPlan& plan) -> Result<void> {
  PORTICO_ASSIGN(const auto entries, root.entries());
  const auto versions = std::ranges::find(entries, "versions", &Value::key);
  return versions == entries.end() ? Result<void>{} : yaml::read_map(*versions, version_keys, plan);
}

}  // namespace

auto apply_version_settings(const Listing& model_folder, ModelPlan& plan) -> Result<void> {
  const auto path = ModelFolders{{model_folder}}.find(settings_file);
  if (!path) return {};
  PORTICO_ASSIGN(const yaml::Node root, yaml::read_file(*path));
  const auto read = read_versions(Value{root}, plan);
  if (!read) return invalid("{}, {}", quote(path->native()), read.error().message);
  return {};
}

}  // namespace portico
