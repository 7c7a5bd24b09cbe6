#include "repository/ovms/json_tree.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <boost/json/basic_parser_impl.hpp>

#include "base/text.h"
#include "repository/text_file.h"

namespace portico::ovms {
namespace {

using yaml::Node;
using Code = boost::system::error_code;
using Text = boost::json::string_view;

constexpr std::size_t max_file_bytes = 16 << 20;

/// The parser's handler. The parser is given a line at a time, and no token spans two.
struct TreeBuilder {
  static constexpr std::size_t max_object_size = std::numeric_limits<std::size_t>::max();
  static constexpr std::size_t max_array_size = max_object_size;
  static constexpr std::size_t max_key_size = max_object_size;
  static constexpr std::size_t max_string_size = max_object_size;

  struct Open {
    Node node;
    std::map<std::string, int> line_of_key;
  };

  int line = 1;
  std::vector<Open> open{1};  ///< The first holds the root.
  std::optional<Node> keyed;  ///< A member that awaits its value.
  std::string token;
  std::optional<std::string> problem;

  auto start(Node::Kind kind) -> Node {
    Node node = std::exchange(keyed, std::nullopt).value_or(Node{.line = line});
    node.kind = kind;
    node.text = std::exchange(token, {});
    return node;
  }
  auto add(Node node) -> bool {
    open.back().node.children.push_back(std::move(node));
    return true;
  }
  auto append(Text part) -> bool {
    token += part;
    return true;
  }
  auto scalar(Text last_part) -> bool { return append(last_part) && add(start(Node::Kind::scalar)); }
  auto begin(Node::Kind kind) -> bool {
    open.push_back({start(kind)});
    return true;
  }
  auto end() -> bool {
    Node node = std::move(open.back().node);
    open.pop_back();
    return add(std::move(node));
  }

  auto on_key(Text last_part, std::size_t, Code& code) -> bool {
    append(last_part);
    keyed = Node{.line = line, .key = std::exchange(token, {})};
    const auto [first, is_new] = open.back().line_of_key.emplace(keyed->key, line);
    if (is_new) return true;
    problem = std::format("the key {} is also on line {}; keep one", quote(keyed->key), first->second);
    code = boost::json::error::syntax;
    return false;
  }
  auto on_key_part(Text part, std::size_t, Code&) -> bool { return append(part); }
  auto on_string_part(Text part, std::size_t, Code&) -> bool { return append(part); }
  auto on_number_part(Text part, Code&) -> bool { return append(part); }
  auto on_string(Text last_part, std::size_t, Code&) -> bool { return scalar(last_part); }
  auto on_int64(std::int64_t, Text last_part, Code&) -> bool { return scalar(last_part); }
  auto on_uint64(std::uint64_t, Text last_part, Code&) -> bool { return scalar(last_part); }
  auto on_double(double, Text last_part, Code&) -> bool { return scalar(last_part); }
  auto on_bool(bool value, Code&) -> bool { return scalar(value ? "true" : "false"); }
  auto on_null(Code&) -> bool { return add(start(Node::Kind::nothing)); }
  auto on_array_begin(Code&) -> bool { return begin(Node::Kind::list); }
  auto on_object_begin(Code&) -> bool { return begin(Node::Kind::map); }
  auto on_array_end(std::size_t, Code&) -> bool { return end(); }
  auto on_object_end(std::size_t, Code&) -> bool { return end(); }
  static auto on_document_begin(Code&) -> bool { return true; }
  static auto on_document_end(Code&) -> bool { return true; }
  static auto on_comment_part(Text, Code&) -> bool { return true; }
  static auto on_comment(Text, Code&) -> bool { return true; }
};

auto explain(const Code& code, std::string_view rest_of_line) -> std::string {
  if (code == boost::json::error::incomplete) return "the JSON ends early; look for a missing bracket or brace";
  if (code != boost::json::error::syntax) return std::format("not valid JSON ({})", code.message());
  return std::format("not valid JSON at {}; it needs double quotes, commas only between items, and no comments",
                     quote(rest_of_line.substr(0, rest_of_line.find('\n'))));
}

}  // namespace

auto parse_json_tree(std::string_view text) -> Result<Node> {
  boost::json::parse_options options;
  options.allow_infinity_and_nan = true;  // Python writes them; the key that holds one can then be named.
  boost::json::basic_parser<TreeBuilder> parser{options};
  TreeBuilder& builder = parser.handler();
  for (;; ++builder.line) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    Code code;
    const std::size_t parsed = parser.write_some(!text.empty(), line.data(), line.size(), code);
    if (!code && parsed < line.size()) code = boost::json::error::extra_data;
    if (code) return invalid("line {}: {}", builder.line, builder.problem.value_or(explain(code, line.substr(parsed))));
    if (!parser.done()) continue;

    const std::size_t more = text.find_first_not_of(" \t\r\n");
    if (more == std::string_view::npos) return std::move(builder.open.front().node.children.front());
    return invalid("line {}: text follows the end of the JSON; remove it, or look for a brace too many",
                   builder.line + 1 + std::ranges::count(text.substr(0, more), '\n'));
  }
}

auto read_json_tree(const std::filesystem::path& path) -> Result<Node> {
  PORTICO_ASSIGN(const std::string text, read_text_file(path, max_file_bytes));
  return parse_json_tree(text).transform_error(std::bind_front(in_file, path));
}

auto in_file(const std::filesystem::path& path, const Error& error) -> Error {
  return {error.code, std::format("{}, {}", quote(path.native()), error.message)};
}

}  // namespace portico::ovms
