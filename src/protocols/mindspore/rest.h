#pragma once

// What the two REST forms have in common.

#include <string>
#include <string_view>
#include <utility>

#include "backend/signature.h"
#include "base/text.h"
#include "tensor/nested_json_reader.h"
#include "transport/http.h"

namespace portico::mindspore {

/// Numbers take the input's own type where they can. Otherwise they are INT32 or FP32, as MindSpore Serving's all are.
inline auto read_plain_value(json::Value& value, const TensorSpec& input, Lease& lease) -> Result<Tensor> {
  json::TypeRule rule{DType::i32, DType::f32, DType::boolean, DType::bytes, DType::bytes};
  if (input.any_type) return json::read_nested(value, rule, lease);
  if (input.type != DType::boolean && input.type != DType::bytes) rule.integer = input.type;
  if (is_floating(input.type)) rule.decimal = input.type;
  PORTICO_ASSIGN(Tensor tensor, json::read_nested(value, rule, lease));
  if (tensor.data.view.empty()) tensor.type = input.type;
  return tensor;
}

inline auto begin_json() -> std::string {
  constexpr std::size_t usual_size = 256;
  std::string text;
  text.reserve(usual_size);
  return text;
}

inline void append_error(std::string& text, std::string_view key, const Error& error) {
  text.append(R"({")").append(key).append(R"(":)");
  append_json_string(text, as_utf8(error.message));
  text += '}';
}

/// Its status is 200, since these clients look only for the key. But a refused API key is told as on every route.
inline auto error_reply(std::string_view key, const Error& error) -> transport::HttpResponse {
  if (error.code == Errc::permission_denied) return transport::error_response(error);
  std::string text;
  append_error(text, key, error);
  return {.body = ByteQueue{std::move(text)}};
}

}  // namespace portico::mindspore
