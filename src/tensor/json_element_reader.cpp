#include "tensor/json_element_reader.h"

#include <format>

#include <absl/strings/escaping.h>

namespace portico::json {

auto read_element(Value& value, StringTensorBuilder& strings) -> bool {
  if (is_a(value, simdjson::ondemand::json_type::string)) {
    strings.append(value.get_string().value());
    return true;
  }
  Object object;
  std::optional<std::string> decoded;
  const auto decode = [&](std::string_view key, Value& field) -> Result<void> {
    std::string_view encoded;
    if (decoded || key != "b64" || field.get(encoded) != simdjson::SUCCESS) return invalid("not base64");
    decoded = decode_base64(encoded);
    if (!decoded) return invalid("not base64");
    return {};
  };
  if (value.get(object) != simdjson::SUCCESS || !for_each_field(object, decode) || !decoded) return false;
  strings.append(*decoded);
  return true;
}

auto expected_element(DType type) -> std::string {
  if (type == DType::bytes) return R"(a string or {"b64": "<base64>"} for BYTES)";
  return visit_fixed_width(type, [type]<class T>(std::type_identity<T>) -> std::string {
    if constexpr (std::same_as<T, bool>) {
      return "true or false for BOOL";
    } else if constexpr (std::integral<T>) {
      return std::format("an integer from {} to {} for {}", +std::numeric_limits<T>::min(),
                         +std::numeric_limits<T>::max(), name_of(type));
    } else {
      return std::format("a number in the range of {}, or NaN, Infinity or -Infinity without quotes", name_of(type));
    }
  });
}

auto looks_like_base64(Value& value) -> bool {
  constexpr std::string_view key = R"("b64")";
  // A token reaches to the start of the next, and the text is padded.
  const std::string_view token = value.raw_json_token();
  return token.starts_with('{') && std::string_view{std::to_address(token.end()), key.size()} == key;
}

auto decode_base64(std::string_view encoded) -> std::optional<std::string> {
  std::string decoded;
  if (absl::Base64Unescape(encoded, &decoded) || absl::WebSafeBase64Unescape(encoded, &decoded)) return decoded;
  return std::nullopt;
}

}  // namespace portico::json
