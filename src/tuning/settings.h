#pragma once

// A contender is nothing but changes to portico.yaml, so what is measured is what would be written.

#include <span>
#include <string>
#include <vector>

namespace portico::tuning {

struct Setting {
  std::vector<std::string> keys;  ///< From the outermost.
  std::string value;              ///< YAML on one line.

  auto operator==(const Setting&) const -> bool = default;
};

using Settings = std::vector<Setting>;

/// `changes` replace the settings of the same keys, and those above and below them.
auto merge(Settings settings, const Settings& changes) -> Settings;

/// "engine: openvino, inputs.x.shape: [1, 4]".
auto describe_settings(const Settings& settings) -> std::string;

/// "a: {b: VALUE}" for the keys a and b, which are quoted if they need to be.
auto as_entry(std::span<const std::string> keys, const std::string& value) -> std::string;

}  // namespace portico::tuning
