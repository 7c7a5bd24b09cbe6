#pragma once

// One JSON value as one element of a tensor. `read_element` says whether the value was of the right kind and range.

#include <cfloat>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "tensor/json_reader.h"
#include "tensor/plain_decimal.h"
#include "tensor/strings.h"

namespace portico::json {

inline auto token_of(Value& value) -> std::string_view {
  return absl::StripTrailingAsciiWhitespace(value.raw_json_token());
}

inline auto is_a(Value& value, simdjson::ondemand::json_type wanted) -> bool {
  simdjson::ondemand::json_type type{};
  return value.type().get(type) == simdjson::SUCCESS && type == wanted;
}

inline auto read_non_finite(Value& value) -> std::optional<double> {
  const std::string_view token = token_of(value);
  if (token == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (token == "Infinity") return std::numeric_limits<double>::infinity();
  if (token == "-Infinity") return -std::numeric_limits<double>::infinity();
  return std::nullopt;
}

/// Rounding to double and then to float is wrong only when the double lands halfway between two floats.
inline auto may_round_twice(double number) -> bool {
  return is_near_float_tie(number, 0) || (std::abs(number) < FLT_MIN && number != 0);
}

inline auto read_element(Value& value, bool& element) -> bool {
  return value.get_bool().get(element) == simdjson::SUCCESS;
}

template <std::integral T>
auto read_element(Value& value, T& element) -> bool {
  std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t> number = 0;
  if (value.get(number) != simdjson::SUCCESS || !std::in_range<T>(number)) return false;
  element = static_cast<T>(number);
  return true;
}

template <class Floating>
[[gnu::noinline]] auto read_floating(Value& value, Floating& element) -> bool {
  double number = 0;
  if (value.get_double().get(number) != simdjson::SUCCESS) [[unlikely]] {
    const auto special = read_non_finite(value);
    element = static_cast<Floating>(special.value_or(0));
    return special.has_value();
  }
  element = static_cast<Floating>(number);
  if constexpr (std::same_as<Floating, float>) {
    if (may_round_twice(number)) [[unlikely]]
      element = parse_number<float>(token_of(value)).value_or(element);
  }
  return !std::isinf(static_cast<double>(element));
}

template <class Floating>
auto read_element(Value& value, Floating& element) -> bool {
  return read_floating(value, element);
}

[[gnu::always_inline]] inline auto read_element(Value& value, float& element) -> bool {
  const auto plain = read_plain_float(value.raw_json_token());
  if (!plain) return read_floating(value, element);
  element = *plain;
  return true;
}

/// A string, or `{"b64": ...}` for bytes that are not text.
auto read_element(Value& value, StringTensorBuilder& strings) -> bool;

/// What `read_element` takes for that type, in words.
auto expected_element(DType type) -> std::string;

/// Whether it is an object whose first key is "b64". The value can still be read afterwards.
auto looks_like_base64(Value& value) -> bool;

/// In either alphabet, padded or not.
auto decode_base64(std::string_view encoded) -> std::optional<std::string>;

}  // namespace portico::json
