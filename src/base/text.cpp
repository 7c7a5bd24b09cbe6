#include "base/text.h"

#include <array>
#include <format>
#include <iterator>

#include <simdjson.h>

namespace portico {

auto quote(std::string_view text) -> std::string {
  constexpr std::size_t longest = 200;
  auto escaped = std::format("{:?}", text.substr(0, longest));
  escaped.front() = escaped.back() = '\'';
  if (text.size() > longest) escaped += "...";
  return escaped;
}

auto is_utf8(std::string_view text) -> bool { return simdjson::validate_utf8(text); }

auto as_utf8(std::string_view text) -> std::string {
  return is_utf8(text) ? std::string{text} : std::format("{:?}", text);
}

void append_json_string(std::string& json, std::string_view text) {
  json += '"';
  for (const char character : text) {
    if (static_cast<unsigned char>(character) < ' ') {
      std::format_to(std::back_inserter(json), "\\u{:04x}", static_cast<int>(character));
      continue;
    }
    if (character == '"' || character == '\\') json += '\\';
    json += character;
  }
  json += '"';
}

auto describe_size(std::size_t bytes) -> std::string {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return std::format("{:.4g} {}", amount, units[unit]);
}

}  // namespace portico
