#pragma once

// A YAML file as a plain tree whose values know their place, so that every error can name it.

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace portico::yaml {

struct Node {
  enum class Kind { nothing, scalar, list, map };

  Kind kind = Kind::nothing;
  int line = 1;                ///< In a map, that of the key.
  std::string key;             ///< In a map.
  std::string text;            ///< Of a scalar.
  std::vector<Node> children;  ///< Of a list or a map. Keys are distinct.
};

/// Reads a file of at most one document, and expands its aliases.
auto read_file(const std::filesystem::path& path) -> Result<Node>;

/// A view of a node. Its errors start with the line and the keys that lead there.
class Value {
 public:
  explicit Value(const Node& node, std::string path = "") : node_{&node}, path_{std::move(path)} {}

  auto is(Node::Kind kind) const -> bool { return node_->kind == kind; }
  auto key() const -> std::string_view { return node_->key; }
  auto line() const -> int { return node_->line; }
  auto size() const -> std::size_t { return node_->children.size(); }

  /// Empty unless it is a scalar.
  auto text() const -> std::string_view { return node_->text; }
  auto children() const -> std::vector<Value>;

  /// A key with no value counts as an empty map.
  auto entries() const -> Result<std::vector<Value>>;
  auto name(std::string_view what) const -> Result<std::string>;
  auto boolean() const -> Result<bool>;
  auto integer(std::int64_t least, std::int64_t most) const -> Result<std::int64_t>;
  auto number() const -> Result<double>;

  auto problem(std::string_view message) const -> Failure;
  auto expected(std::string_view what) const -> Failure;
  auto unknown_key(std::span<const std::string_view> known) const -> Failure;

 private:
  const Node* node_;
  std::string path_;
};

}  // namespace portico::yaml
