#pragma once

// Reading a YAML map through a table of its keys.

#include <algorithm>
#include <initializer_list>
#include <ranges>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/text.h"
#include "repository/yaml.h"

namespace portico::yaml {

template <class Target>
struct Key {
  std::string_view name;
  Result<void> (*read)(const Value&, Target&);
};

/// Reads in the table's order, so a row may rely on those before it.
template <class Keys, class Target>
auto read_map(const Value& map, const Keys& keys, Target& target) -> Result<void> {
  PORTICO_ASSIGN(const auto entries, map.entries());
  const auto names = keys | std::views::transform(&Key<Target>::name) | std::ranges::to<std::vector>();
  for (const Value& entry : entries) {
    if (!std::ranges::contains(names, entry.key())) return entry.unknown_key(names);
  }
  for (const Key<Target>& key : keys) {
    const auto entry = std::ranges::find(entries, key.name, &Value::key);
    if (entry != entries.end()) PORTICO_TRY(key.read(*entry, target));
  }
  return {};
}

template <class Field, class T>
auto store(Field& field, Result<T> value) -> Result<void> {
  PORTICO_ASSIGN(field, std::move(value));
  return {};
}

template <class T>
auto choose(const Value& value, std::initializer_list<std::pair<std::string_view, T>> choices) -> Result<T> {
  for (const auto& [name, choice] : choices) {
    if (name == value.text()) return choice;
  }
  return value.expected("one of " + quote_all(choices, &std::pair<std::string_view, T>::first));
}

}  // namespace portico::yaml
