#include "transport/multipart.h"

#include <cstring>
#include <optional>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/text.h"
#include "transport/limits.h"

namespace portico::transport {
namespace {

constexpr std::string_view line_end = "\r\n";

/// Removes and returns the text before `mark`, and removes the mark too. memmem keeps the search linear.
auto take_until(std::string_view& rest, std::string_view mark) -> std::optional<std::string_view> {
  const char* start = std::to_address(rest.begin());
  const void* found = rest.empty() ? nullptr : memmem(start, rest.size(), std::to_address(mark.begin()), mark.size());
  if (!found) return std::nullopt;
  const std::string_view before{start, static_cast<const char*>(found)};
  rest.remove_prefix(before.size() + mark.size());
  return before;
}

/// From a header's value such as `form-data; filename="a;b.jpg"; name=pixels`.
auto parameter_of(std::string_view header, std::string_view wanted) -> std::optional<std::string_view> {
  while (take_until(header, ";")) {
    const auto name = take_until(header, "=");
    if (!name) break;
    const auto value = absl::ConsumePrefix(&header, "\"")
                           ? take_until(header, "\"")
                           : absl::StripAsciiWhitespace(header.substr(0, header.find(';')));
    if (absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(*name), wanted)) return value;
  }
  return std::nullopt;
}

auto parse_part(std::string_view part) -> Result<FormPart> {
  const auto headers = take_until(part, "\r\n\r\n");
  if (!headers || headers->size() > max_header_size) {
    return invalid("it has no blank line within {} to end its headers", describe_size(max_header_size));
  }
  for (const std::string_view header : absl::StrSplit(*headers, line_end)) {
    if (!absl::StartsWithIgnoreCase(header, "content-disposition:")) continue;
    if (const auto name = parameter_of(header, "name")) return FormPart{*name, part};
  }
  return invalid("it has no Content-Disposition with a name");
}

}  // namespace

auto is_multipart_form(std::string_view content_type) -> bool {
  return absl::StartsWithIgnoreCase(content_type, "multipart/form-data");
}

auto parse_multipart_form(std::string_view content_type, std::string_view body, std::size_t most_parts)
    -> Result<std::vector<FormPart>> {
  const std::string_view boundary = parameter_of(content_type, "boundary").value_or("");
  if (boundary.empty()) return invalid("Content-Type has no boundary; let the HTTP client set that header itself");
  const std::string delimiter = std::string{"\r\n--"}.append(boundary);
  if (!absl::ConsumePrefix(&body, delimiter.substr(line_end.size())) && !take_until(body, delimiter)) {
    return invalid("the form does not hold the boundary {} that Content-Type names", quote(boundary));
  }

  std::vector<FormPart> parts;
  while (!body.starts_with("--")) {
    if (parts.size() == most_parts) return invalid("the form has more parts than the limit of {}", most_parts);
    const auto text = take_until(body, delimiter);
    if (!text) return invalid("the form ends in part {}, before its closing boundary", parts.size());
    const auto part = parse_part(*text);
    if (!part) return Failure{part.error().within(std::format("part {} of the form", parts.size()))};
    parts.push_back(*part);
  }
  return parts;
}

}  // namespace portico::transport
