#include "tuning/settings.h"

#include <algorithm>
#include <functional>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/text.h"

namespace portico::tuning {
namespace {

auto overlap(const Setting& one, const Setting& other) -> bool {
  const auto [first, second] = std::ranges::mismatch(one.keys, other.keys);
  return first == one.keys.end() || second == other.keys.end();
}

auto as_key(const std::string& name) -> std::string {
  const auto is_plain = [](char letter) { return absl::ascii_isalnum(letter) || letter == '_'; };
  if (!name.empty() && std::ranges::all_of(name, is_plain) && !absl::EqualsIgnoreCase(name, "null")) return name;
  std::string quoted;
  append_json_string(quoted, as_utf8(name));
  return quoted;
}

}  // namespace

auto merge(Settings settings, const Settings& changes) -> Settings {
  for (const Setting& change : changes) {
    std::erase_if(settings, std::bind_front(overlap, std::cref(change)));
    settings.push_back(change);
  }
  return settings;
}

auto describe_settings(const Settings& settings) -> std::string {
  return absl::StrJoin(settings, ", ", [](std::string* text, const Setting& setting) {
    absl::StrAppend(text, absl::StrJoin(setting.keys, "."), ": ", setting.value);
  });
}

auto as_entry(std::span<const std::string> keys, const std::string& value) -> std::string {
  return as_key(keys.front()) + ": " + (keys.size() == 1 ? value : '{' + as_entry(keys.subspan(1), value) + '}');
}

}  // namespace portico::tuning
