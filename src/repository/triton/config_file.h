#pragma once

// A config.pbtxt, and the way to point at one of its settings.

#include <filesystem>
#include <format>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <google/protobuf/text_format.h>

#include "base/result.h"
#include "schemas/model_config.pb.h"

namespace portico::triton {

struct Config {
  std::filesystem::path file;
  inference::ModelConfig message;  ///< As written, with no default filled in.
  google::protobuf::TextFormat::ParseInfoTree lines;
};

auto read_config(const std::filesystem::path& file) -> Result<std::shared_ptr<const Config>>;

/// A setting, such as `Key{config}["input"][0]["dims"]`, whether or not the file has it. It borrows the config and the
/// fields' names.
class Key {
 public:
  explicit Key(const Config& config) : config_{&config} {}

  auto operator[](std::string_view field) const -> Key;
  auto operator[](int index) const -> Key;
  auto entry(std::string_view map_key) const -> Key;

  /// "input[0].dims".
  auto name() const -> std::string;

  /// The error, told with the file, the line and the name.
  auto blame(const Error& error) const -> Failure;

  template <class... Args>
  auto invalid(std::format_string<const Args&...> format, const Args&... arguments) const -> Failure {
    return blame(portico::invalid<Args...>(format, arguments...).error());
  }

  auto refuse(std::string_view feature, std::string_view remedy) const -> Failure;

  /// A note. It has no line number, so that an edit elsewhere in the file does not make it news.
  auto has_no_effect(std::string_view reason = {}) const -> std::string;

 private:
  struct Step {
    std::string_view field;
    std::optional<int> index;
    std::optional<std::string> map_key;
  };

  auto line() const -> std::optional<int>;

  const Config* config_;
  std::vector<Step> steps_;
};

/// Those that the file has at a path such as "input.optional", which runs through every item of a list.
auto settings_at(const Config& config, std::string_view path) -> std::vector<Key>;

/// The path of a file that `key` names, which must stay within `folder`.
auto path_within(const std::filesystem::path& folder, const std::filesystem::path& name, const Key& key)
    -> Result<std::filesystem::path>;

/// Protobuf's maps have no set order, and what is read from them must.
template <class K, class V>
auto in_order(const google::protobuf::Map<K, V>& map) -> std::map<K, V> {
  return {map.begin(), map.end()};
}

}  // namespace portico::triton
