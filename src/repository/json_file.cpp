#include "repository/json_file.h"

#include <algorithm>
#include <string>
#include <utility>

#include <boost/json/serialize.hpp>
#include <boost/json/stream_parser.hpp>

#include "base/text.h"
#include "repository/text_file.h"

namespace portico {

namespace json = boost::json;

auto read_json_object(const std::filesystem::path& path) -> Result<json::object> {
  constexpr std::size_t max_bytes = 16 << 20;
  PORTICO_ASSIGN(const std::string text, read_text_file(path, max_bytes));

  json::parse_options options;
  options.numbers = json::number_precision::precise;
  options.allow_infinity_and_nan = true;  // Python writes them.
  json::stream_parser parser{{}, options};
  boost::system::error_code error;
  const std::size_t parsed = parser.write(text, error);
  if (!error) parser.finish(error);
  if (error) {
    const auto line = 1 + std::ranges::count(std::string_view{text}.substr(0, parsed), '\n');
    return invalid("{}, line {}: not valid JSON ({})", quote(path.native()), line, error.message());
  }
  json::value root = parser.release();
  if (!root.is_object()) return invalid("{} is not a JSON object", quote(path.native()));
  return std::move(root.get_object());
}

auto member(const json::value& object, std::string_view key) -> const json::value& {
  static const json::value null;
  const json::value* found = object.is_object() ? object.get_object().if_contains(key) : nullptr;
  return found ? *found : null;
}

auto text_of(const json::value& value) -> std::string_view {
  return value.is_string() ? std::string_view{value.get_string()} : "";
}

auto unexpected_member(const json::value& object, std::string_view key, std::string_view what) -> Failure {
  const json::value& value = member(object, key);
  if (value.is_null()) return invalid("{} is missing; expected {}", quote(key), what);
  const std::string shown = value.is_string() ? std::string{text_of(value)} : json::serialize(value);
  return invalid("{} is {}{}; expected {}", quote(key), value.is_string() ? "the text " : "", quote(shown), what);
}

}  // namespace portico
