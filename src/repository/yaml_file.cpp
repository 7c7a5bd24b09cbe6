#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <sstream>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "base/text.h"
#include "repository/text_file.h"
#include "repository/yaml.h"
#include "repository/yaml_text.h"

namespace portico::yaml {
namespace {

constexpr std::size_t max_file_bytes = 1 << 20;
constexpr std::size_t max_copied_bytes = 16 << 20;
constexpr std::size_t max_depth = 32;

auto bytes_of(const Node& node) -> std::size_t {
  std::size_t bytes = sizeof node + node.key.size() + node.text.size();
  for (const Node& child : node.children) bytes += bytes_of(child);
  return bytes;
}

auto depth_of(const Node& node) -> std::size_t {
  std::size_t depth = 0;
  for (const Node& child : node.children) depth = std::max(depth, 1 + depth_of(child));
  return depth;
}

/// The library's own tree lets duplicate keys pass and has no bound on aliases. Throws as the parser does.
class TreeBuilder final : public YAML::EventHandler {
 public:
  auto take() && -> Node { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(started_, true)) refuse(mark, "a second document starts here; remove the '---' or mend the line");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add({}, mark, anchor); }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    check_tag(mark, tag);
    if (!is_utf8(text)) refuse(mark, "an escape here is not UTF-8; write the character itself");
    add({.kind = Node::Kind::scalar, .text = text}, mark, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto named = anchors_.find(anchor);
    if (named == anchors_.end()) refuse(mark, "an alias cannot be inside its own anchor");
    add(copy(named->second, mark), mark, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::list, mark, tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::map, mark, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Node node;
    YAML::Mark mark;
    YAML::anchor_t anchor;
    std::optional<Node> key;  ///< One that awaits its value.
    std::map<std::string, int> line_of_key;
  };

  [[noreturn]] static void refuse(const YAML::Mark& mark, const std::string& message) {
    throw YAML::ParserException{mark, message};
  }

  static void check_tag(const YAML::Mark& mark, const std::string& tag) {
    if (tag != "?" && tag != "!") refuse(mark, std::format("the tag {} has no meaning here; remove it", quote(tag)));
  }

  auto copy(const Node& node, const YAML::Mark& mark) -> Node {
    copied_bytes_ += bytes_of(node);
    if (copied_bytes_ > max_copied_bytes || depth_of(node) > max_depth) {
      refuse(mark, std::format("aliases expand past {} or {} levels", describe_size(max_copied_bytes), max_depth));
    }
    return node;
  }

  void open(Node::Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    check_tag(mark, tag);
    if (open_.size() == max_depth) refuse(mark, std::format("values nest more than {} deep", max_depth));
    open_.push_back({{.kind = kind}, mark, anchor});
  }

  void close() {
    Open last = std::move(open_.back());
    open_.pop_back();
    add(std::move(last.node), last.mark, last.anchor);
  }

  void add(Node node, const YAML::Mark& mark, YAML::anchor_t anchor) {
    node.line = mark.line + 1;
    if (anchor != YAML::NullAnchor) anchors_[anchor] = copy(node, mark);
    if (open_.empty()) {
      root_ = std::move(node);
      return;
    }
    Open& parent = open_.back();
    if (parent.node.kind == Node::Kind::map && !parent.key) {
      if (node.kind != Node::Kind::scalar) refuse(mark, "expected a name as the key");
      if (const auto [first, is_new] = parent.line_of_key.emplace(node.text, node.line); !is_new) {
        refuse(mark, std::format("the key {} is also on line {}; keep one", quote(node.text), first->second));
      }
      parent.key = std::move(node);
      return;
    }
    if (auto key = std::exchange(parent.key, std::nullopt)) {
      node.key = std::move(key->text);
      node.line = key->line;
    }
    parent.node.children.push_back(std::move(node));
  }

  Node root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::size_t copied_bytes_ = 0;
  bool started_ = false;
};

/// Spares the parser the white space that it misjudges, and names the slips that it would explain badly.
auto tidy(std::string_view text) -> std::string {
  std::string tidied;
  for (YAML::Mark mark; const std::string_view line : absl::StrSplit(text, '\n')) {
    const std::string_view content = absl::StripLeadingAsciiWhitespace(line);
    const bool is_blank = content.empty() || content.starts_with('#');
    const bool has_tab = line.substr(0, line.size() - content.size()).contains('\t');
    if (has_tab && !is_blank) {
      throw YAML::ParserException{mark, "the line is indented with a tab; use spaces"};
    }
    if (line.starts_with("```")) throw YAML::ParserException{mark, "this is a Markdown fence; remove the line"};
    tidied.append(has_tab ? content : line) += '\n';
    ++mark.line;
  }
  // After a last newline, the parser would overlook an unclosed quotation mark.
  absl::StripTrailingAsciiWhitespace(&tidied);
  return tidied;
}

}  // namespace

auto read_text(std::string_view text) -> Result<Node> try {
  std::istringstream stream{tidy(text)};
  YAML::Parser parser{stream};
  TreeBuilder builder;
  while (parser.HandleNextDocument(builder)) {
  }
  return std::move(builder).take();
} catch (const YAML::Exception& error) {
  return invalid("line {}: {}", error.mark.line + 1, as_utf8(error.msg));
}

auto read_file(const std::filesystem::path& path) -> Result<Node> {
  PORTICO_ASSIGN(const std::string text, read_text_file(path, max_file_bytes));
  auto root = read_text(text);
  if (!root) return invalid("{}, {}", quote(path.native()), root.error().message);
  return root;
}

}  // namespace portico::yaml
