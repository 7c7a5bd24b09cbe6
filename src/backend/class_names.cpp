#include "backend/class_names.h"

#include <format>
#include <optional>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "base/text.h"

namespace portico {
namespace {

auto take(std::string_view& rest, std::string_view token) -> bool {
  rest = absl::StripLeadingAsciiWhitespace(rest);
  return absl::ConsumePrefix(&rest, token);
}

auto take_string(std::string_view& rest) -> std::optional<std::string> {
  const char mark = take(rest, "'") ? '\'' : '"';
  if (mark == '"' && !take(rest, "\"")) return std::nullopt;
  std::size_t end = 0;
  while (end < rest.size() && rest[end] != mark) end += rest[end] == '\\' ? 2 : 1;
  if (end >= rest.size()) return std::nullopt;

  // Python's escapes are C's, except that \x is a character of two digits rather than a byte.
  const auto escaped = absl::StrReplaceAll(rest.substr(0, end), {{R"(\\)", R"(\\)"}, {R"(\x)", R"(\u00)"}});
  rest.remove_prefix(end + 1);
  std::string text;
  if (!absl::CUnescape(escaped, &text) || !is_utf8(text)) return std::nullopt;
  return text;
}

}  // namespace

auto parse_class_names(std::string_view dict) -> std::vector<std::string> {
  std::vector<std::string> names;
  for (std::string_view before = "{"; take(dict, before); before = ",") {
    if (!take(dict, std::format("{}:", names.size()))) return {};
    auto name = take_string(dict);
    if (!name) return {};
    names.push_back(*std::move(name));
  }
  if (!take(dict, "}")) return {};
  return names;
}

void label_class_scores(std::span<TensorSpec> outputs, const std::vector<std::string>& names) {
  for (TensorSpec& output : outputs) {
    // A detector's boxes have three axes, and the last may match the number of classes by chance.
    const bool has_rows = output.shape && (output.shape->size() == 1 || output.shape->size() == 2);
    const auto has = [](std::int64_t size, std::size_t count) { return std::cmp_equal(size, count); };
    const bool scores_rows = has_rows && has(output.shape->back(), names.size());
    const bool scores_boxes = output.shape && output.shape->size() == 3 && has((*output.shape)[1], 4 + names.size()) &&
                              !has(output.shape->back(), names.size());
    if ((scores_rows || scores_boxes) && output.labels.empty()) output.labels = names;
  }
}

}  // namespace portico
