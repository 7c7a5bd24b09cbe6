// No YAML library keeps a file's layout. So the text is edited in place, and the parser judges the result.

#include "tuning/settings_edit.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/strings/str_join.h>

#include "base/text.h"
#include "repository/text_file.h"
#include "repository/yaml_text.h"

namespace portico::tuning {
namespace {

using namespace std::string_view_literals;
using yaml::Node;
using Keys = std::span<const std::string>;

constexpr std::string_view byte_order_mark = "\uFEFF";
constexpr std::array blanks{" "sv, "\t"sv, "\u00A0"sv, byte_order_mark};
constexpr std::array line_endings{"\r\r\n"sv, "\r\n"sv, "\r"sv, "\n"sv};

/// Steps through YAML that is known to be valid. Each function takes a position in the text, and gives a later one.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_{text} {}

  /// NUL past the end.
  auto operator[](std::size_t at) const -> char { return at < text_.size() ? text_[at] : '\0'; }

  auto line_end(std::size_t at) const -> std::size_t { return std::min(text_.find_first_of("\r\n", at), text_.size()); }
  auto next_line(std::size_t at) const -> std::size_t { return past_one_of(line_endings, line_end(at)); }

  auto line_start(int line) const -> std::size_t {
    std::size_t at = 0;
    while (--line > 0) at = next_line(at);
    return at;
  }

  auto past_blanks(std::size_t at) const -> std::size_t {
    while (past_one_of(blanks, at) != at) at = past_one_of(blanks, at);
    return at;
  }

  /// Whether the line holds no more than a comment from here on.
  auto is_spent(std::size_t at) const -> bool { return "#\r\n\0"sv.contains((*this)[past_blanks(at)]); }

  /// Past blanks, comments and line endings.
  auto next_token(std::size_t at) const -> std::size_t {
    while (at < text_.size() && is_spent(at)) at = next_line(at);
    return past_blanks(at);
  }

  auto past_anchor(std::size_t at) const -> std::size_t {
    if ((*this)[past_blanks(at)] != '&') return at;
    for (at = past_blanks(at); !is_gap(at);) ++at;
    return at;
  }

  /// Past the scalar, or the list or map in brackets, that starts here.
  auto past_node(std::size_t at) const -> std::size_t {
    if ("\"'"sv.contains((*this)[at])) return past_quoted(at);
    if (!"[{"sv.contains((*this)[at])) return past_plain(at);
    for (at = next_token(at + 1); !"]}\0"sv.contains((*this)[at]); at = next_token(at)) {
      at = ",:"sv.contains((*this)[at]) ? at + 1 : std::max(past_node(at), at + 1);
    }
    return std::min(at + 1, text_.size());
  }

  /// Past the colon after the key that starts here.
  auto past_key(std::size_t at) const -> std::size_t {
    // A key outside brackets may hold them, as in `x[0]: 1`.
    const std::size_t colon = text_.find(':', past_node(at));
    return colon == std::string_view::npos ? text_.size() : colon + 1;
  }

  /// The number of blanks that the line starts with.
  auto indent(std::size_t line) const -> std::size_t {
    return plain_text(text_.substr(line, past_blanks(line) - line)).size();
  }

  /// The end of the last line that belongs to the entry whose key starts this line.
  auto block_end(std::size_t line) const -> std::size_t {
    const std::size_t own_indent = indent(line);
    const std::size_t value = next_token(past_key(past_blanks(line)));
    std::size_t end = line_end("[{"sv.contains((*this)[value]) ? past_node(value) : line);
    for (line = next_line(end); line < text_.size(); line = next_line(line)) {
      const std::size_t first = past_blanks(line);
      const bool is_item = indent(line) == own_indent && (*this)[first] == '-' && is_gap(first + 1);
      if (first != line_end(line) && (indent(line) > own_indent || is_item)) {
        end = line_end(line);
      } else if (!is_spent(line)) {
        break;
      }
    }
    return end;
  }

  /// The comments from here to `end`, each on a line of its own.
  auto comments(std::size_t at, std::size_t end) const -> std::vector<std::string_view> {
    std::vector<std::string_view> found;
    while (at < end) {
      at = past_blanks(at);
      if ((*this)[at] == '#') found.push_back(text_.substr(at, line_end(at) - at));
      at = is_spent(at) ? next_line(at) : std::max("[{"sv.contains(text_[at]) ? at : past_node(at), at + 1);
    }
    return found;
  }

  /// That of the first line.
  auto line_ending() const -> std::string_view {
    const std::string_view ending = text_.substr(line_end(0), next_line(0) - line_end(0));
    return ending.empty() ? "\n" : ending;
  }

 private:
  auto past_one_of(std::span<const std::string_view> words, std::size_t at) const -> std::size_t {
    const auto word = std::ranges::find_if(words, [&](auto each) { return text_.substr(at).starts_with(each); });
    return word == words.end() ? at : at + word->size();
  }

  auto is_gap(std::size_t at) const -> bool { return "\r\n\0"sv.contains((*this)[at]) || past_blanks(at) != at; }

  auto past_quoted(std::size_t at) const -> std::size_t {
    const char mark = text_[at];
    for (++at; at < text_.size(); ++at) {
      const bool escapes = mark == '"' ? text_[at] == '\\' : text_.substr(at, 2) == "''";
      if (escapes) {
        ++at;
      } else if (text_[at] == mark) {
        return at + 1;
      }
    }
    return text_.size();
  }

  auto past_plain(std::size_t at) const -> std::size_t {
    while (at < text_.size() && !(is_gap(at) && is_spent(at))) {
      const std::size_t next = past_blanks(at);
      if (",]}"sv.contains(text_[next]) || (text_[next] == ':' && is_gap(next + 1))) break;
      at = next + 1;
    }
    return at;
  }

  std::string_view text_;
};

/// Makes one setting in a text, whose tree says which keys there are and on which lines.
class Editor {
 public:
  Editor(const std::string& text, const std::string& value) : text_{text}, scan_{text}, value_{value} {}

  auto set_in_document(const Node& root, Keys keys) const -> std::string {
    std::size_t first = scan_.next_token(0);
    if (text_.substr(first, 3) == "---") first = scan_.next_token(first + 3);
    if (root.kind == Node::Kind::map) return set_in_map(root, first, keys);

    const std::string entry = as_entry(keys, value_);
    const std::string ending{scan_.line_ending()};
    if (text_.substr(first, 3) == "...") return replace(first, first, entry + ending);
    if (first < text_.size()) return replace(first, scan_.past_node(first), entry);  // A `null`.
    const std::string plain = plain_text(text_);
    return text_ + (plain.empty() || plain.ends_with('\n') ? "" : ending) + entry + ending;
  }

 private:
  /// Where one entry's value is.
  struct Place {
    std::size_t start;  // Past the colon and any anchor.
    std::size_t end;
    std::size_t indent;
  };

  auto replace(std::size_t start, std::size_t end, const std::string& with) const -> std::string {
    return text_.substr(0, start) + with + text_.substr(std::max(start, end));
  }

  auto set_in_map(const Node& map, std::size_t first_token, Keys keys) const -> std::string {
    if (scan_[first_token] == '{') return set_in_braces(map, first_token, keys);
    if (map.children.empty()) return text_;
    const auto found = std::ranges::find(map.children, keys.front(), &Node::key);
    const std::size_t line = scan_.line_start((found == map.children.end() ? map.children.back() : *found).line);
    const std::size_t end = scan_.block_end(line);
    if (found == map.children.end()) return replace(end, end, new_line(scan_.indent(line)) + as_entry(keys, value_));
    const std::size_t start = scan_.past_anchor(scan_.past_key(scan_.past_blanks(line)));
    return set_in_value(*found, {start, end, scan_.indent(line)}, keys.subspan(1));
  }

  auto set_in_braces(const Node& map, std::size_t brace, Keys keys) const -> std::string {
    std::size_t end = brace + 1;
    for (const Node& child : map.children) {
      std::size_t key = scan_.next_token(end);
      if (scan_[key] == ',') key = scan_.next_token(key + 1);
      const std::size_t start = scan_.past_anchor(scan_.past_key(key));
      end = scan_.past_node(scan_.next_token(start));
      if (child.key == keys.front()) return set_in_value(child, {start, end, 0}, keys.subspan(1));
    }
    return replace(end, end, (map.children.empty() ? "" : ", ") + as_entry(keys, value_));
  }

  auto set_in_value(const Node& node, const Place& place, Keys inner) const -> std::string {
    const std::size_t first = scan_.next_token(place.start);
    if (!inner.empty() && node.kind == Node::Kind::map) return set_in_map(node, first, inner);

    std::string value = inner.empty() ? value_ : '{' + as_entry(inner, value_) + '}';
    const std::size_t line_end = scan_.line_end(place.start);
    if (first < line_end && scan_.past_node(first) <= line_end) {
      return replace(first, scan_.past_node(first), value);
    }
    // The old value has lines of its own, of which only the comments stay.
    for (const std::string_view comment : scan_.comments(place.start, place.end)) {
      const bool is_on_this_line = comment.data() < text_.data() + line_end;
      value.append(is_on_this_line ? "  " : new_line(place.indent + 2)).append(comment);
    }
    return replace(place.start, place.end, ' ' + value);
  }

  auto new_line(std::size_t indent) const -> std::string {
    return std::string{scan_.line_ending()} + std::string(indent, ' ');
  }

  const std::string& text_;
  Scanner scan_;
  const std::string& value_;
};

auto have_same_meaning(const Node& one, const Node& other) -> bool {
  return one.kind == other.kind && one.key == other.key && one.text == other.text &&
         std::ranges::equal(one.children, other.children, have_same_meaning);
}

auto with_value(Node node, Keys keys, Node value) -> Node {
  if (keys.empty()) {
    value.key = node.key;
    return value;
  }
  if (node.kind != Node::Kind::map) node = {.kind = Node::Kind::map, .key = node.key};
  auto child = std::ranges::find(node.children, keys.front(), &Node::key);
  if (child == node.children.end()) child = node.children.insert(child, Node{.key = keys.front()});
  *child = with_value(std::move(*child), keys.subspan(1), std::move(value));
  return node;
}

auto with_setting(const std::string& text, const Setting& setting) -> Result<std::string> {
  PORTICO_ASSIGN(const Node before, yaml::read_text(plain_text(text)));
  PORTICO_ASSIGN(Node value, yaml::read_text(setting.value));
  const Node wanted = with_value(before, setting.keys, std::move(value));
  if (have_same_meaning(before, wanted)) return text;

  std::string edited = Editor{text, setting.value}.set_in_document(before, setting.keys);
  if (const auto after = yaml::read_text(plain_text(edited)); after && have_same_meaning(*after, wanted)) return edited;
  return invalid("{} cannot be set without changing something else, such as an alias; set it to {} by hand",
                 quote(absl::StrJoin(setting.keys, ".")), setting.value);
}

}  // namespace

auto with_settings(std::string text, const Settings& settings) -> Result<std::string> {
  for (const Setting& setting : settings) {
    PORTICO_ASSIGN(text, with_setting(text, setting));
  }
  return text;
}

}  // namespace portico::tuning
