#include "tensor/nested_json_writer.h"

#include <absl/strings/escaping.h>

#include "base/text.h"
#include "tensor/json_writer.h"
#include "tensor/strings.h"

namespace portico::json {
namespace {

void append_string(std::string& json, std::string_view element, BytesAs style) {
  if (style == BytesAs::text_if_utf8 && is_utf8(element)) {
    append_json_string(json, element);
  } else {
    json.append(R"({"b64":")").append(absl::Base64Escape(element)).append(R"("})");
  }
}

/// A scalar or a flat array.
void append_numbers(std::string& json, DType type, ShapeView shape, Bytes& rest) {
  const std::size_t start = json.size();
  append_elements(json, {.type = type, .data = {take_up_to(rest, element_count(shape) * width_of(type))}});
  if (!shape.empty()) return;
  json.pop_back();
  json.erase(start, 1);
}

}  // namespace

void append_nested(std::string& json, DType type, ShapeView shape, Bytes& rest, BytesAs style) {
  if (type != DType::bytes && shape.size() <= 1) {
    append_numbers(json, type, shape, rest);
  } else if (shape.empty()) {
    append_string(json, take_string(rest), style);
  } else {
    json += '[';
    for (std::int64_t index = 0; index < shape.front(); ++index) {
      if (index > 0) json += ',';
      append_nested(json, type, shape.subspan(1), rest, style);
    }
    json += ']';
  }
}

}  // namespace portico::json
