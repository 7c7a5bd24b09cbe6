#pragma once

#include <charconv>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace portico {

/// Someone else's text, fit for a message or a log: in single quotes, shortened, escaped, and valid UTF-8.
auto quote(std::string_view text) -> std::string;

auto is_utf8(std::string_view text) -> bool;

/// The text itself if it is UTF-8, and otherwise an escaped form that is.
auto as_utf8(std::string_view text) -> std::string;

/// Appends `text`, which must be UTF-8, as a JSON string with its quotes.
void append_json_string(std::string& json, std::string_view text);

/// "512 bytes", "64 KiB", "1.5 GiB".
auto describe_size(std::size_t bytes) -> std::string;

/// "'a', 'b', 'c'", or "none". A long list is cut short.
template <class Range, class Projection = std::identity>
auto quote_all(const Range& items, Projection name_of = {}) -> std::string {
  constexpr int most_shown = 20;
  std::string list;
  for (int shown = 0; const auto& item : items) {
    if (shown == most_shown) return list + ", ...";
    if (shown++ > 0) list += ", ";
    list += quote(std::invoke(name_of, item));
  }
  return list.empty() ? "none" : list;
}

/// The number that is the whole of `text`, if it fits in `T`.
template <class T>
auto parse_number(std::string_view text) -> std::optional<T> {
  T value{};
  const char* last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value);
  if (error != std::errc{} || end != last) return std::nullopt;
  return value;
}

}  // namespace portico
