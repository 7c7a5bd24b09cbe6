#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "base/text.h"
#include "repository/yaml.h"

namespace portico::yaml {
namespace {

auto edit_distance(std::string_view from, std::string_view to) -> std::size_t {
  std::vector<std::size_t> row(to.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (absl::ascii_tolower(letter) == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

auto describe(const Node& node) -> std::string {
  // clang-format off
  switch (node.kind) {
    case Node::Kind::nothing: return "no value";
    case Node::Kind::scalar:  return quote(node.text);
    case Node::Kind::list:    return std::format("a list of {}", node.children.size());
    case Node::Kind::map:     return "a map";
  }
  // clang-format on
  std::unreachable();
}

}  // namespace

auto Value::children() const -> std::vector<Value> {
  std::vector<Value> children;
  for (const Node& child : node_->children) {
    const std::string key = child.key.substr(0, 100);
    children.emplace_back(child, is(Node::Kind::list) || path_.empty() ? path_ + key : path_ + '.' + key);
  }
  return children;
}

auto Value::entries() const -> Result<std::vector<Value>> {
  if (is(Node::Kind::map) || is(Node::Kind::nothing)) return children();
  return expected("a map of 'key: value' entries, with a space after each colon");
}

auto Value::name(std::string_view what) const -> Result<std::string> {
  if (text().empty()) return expected(what);
  return node_->text;
}

auto Value::boolean() const -> Result<bool> {
  if (absl::EqualsIgnoreCase(node_->text, "true")) return true;
  if (absl::EqualsIgnoreCase(node_->text, "false")) return false;
  return expected("true or false");
}

auto Value::integer(std::int64_t least, std::int64_t most) const -> Result<std::int64_t> {
  if (const auto value = parse_number<std::int64_t>(text()); value && *value >= least && *value <= most) return *value;
  return expected(std::format("a whole number from {} to {}", least, most));
}

auto Value::number() const -> Result<double> {
  if (const auto value = parse_number<double>(text()); value && std::isfinite(*value)) return *value;
  return expected("a number such as 0.5");
}

auto Value::problem(std::string_view message) const -> Failure {
  if (path_.empty()) return invalid("line {}: {}", node_->line, message);
  return invalid("line {}, key {}: {}", node_->line, quote(path_), message);
}

auto Value::expected(std::string_view what) const -> Failure {
  return problem(std::format("expected {}, but found {}", what, describe(*node_)));
}

auto Value::unknown_key(std::span<const std::string_view> known) const -> Failure {
  const auto nearest = std::ranges::min(known, {}, [&](std::string_view name) { return edit_distance(key(), name); });
  return problem(std::format("unknown key; the nearest is {}, of {}", quote(nearest), quote_all(known)));
}

}  // namespace portico::yaml
