#include "tensor/json_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <string_view>

#include <absl/strings/escaping.h>

#include "base/text.h"
#include "tensor/strings.h"

namespace portico::json {
namespace {

constexpr std::size_t longest_element = 32;

auto write(char* out, std::string_view word) -> char* { return std::ranges::copy(word, out).out; }

auto write_element(char* out, bool value) -> char* { return write(out, value ? "true" : "false"); }

template <std::integral T>
auto write_element(char* out, T value) -> char* {
  return std::to_chars(out, out + longest_element, value).ptr;
}

template <class T>
auto write_floating(char* out, T value) -> char* {
  if (std::isnan(value)) return write(out, "NaN");
  if (std::isinf(value)) return write(out, value < 0 ? "-Infinity" : "Infinity");
  char* end = std::to_chars(out, out + longest_element, value).ptr;
  // Readers take a number with no point or exponent as an integer, which has no negative zero.
  const bool looks_whole = std::none_of(out, end, [](char letter) { return letter == '.' || letter == 'e'; });
  return looks_whole ? write(end, ".0") : end;
}

auto write_element(char* out, double value) -> char* { return write_floating(out, value); }

auto write_element(char* out, float value) -> char* {
  // The one float whose shortest digits come back as its neighbour when a client reads them as a double first.
  if (std::abs(value) == 7.038531e-26F) [[unlikely]]
    return write_floating<double>(out, value);
  return write_floating(out, value);
}

auto write_element(char* out, Float16 value) -> char* { return write_element(out, static_cast<float>(value)); }

// As a double, since clients that narrow to BF16 by truncation need the exact value.
auto write_element(char* out, BFloat16 value) -> char* {
  return write_element(out, static_cast<double>(static_cast<float>(value)));
}

void close_array(std::string& json) {
  if (json.back() == ',') json.pop_back();
  json += ']';
}

template <class T>
void append_element(std::string& json, T value) {
  std::array<char, longest_element> text;
  json.append(text.data(), write_element(text.data(), value));
}

template <class T>
void append_numbers(std::string& json, std::span<const T> values) {
  json += '[';
  for (const T value : values) {
    append_element(json, value);
    json += ',';
  }
  close_array(json);
}

void append_strings(std::string& json, Bytes encoded) {
  json += '[';
  while (!encoded.empty()) {
    if (const std::string_view element = take_string(encoded); is_utf8(element)) {
      append_json_string(json, element);
    } else {
      json.append(R"({"b64":")").append(absl::Base64Escape(element)).append(R"("})");
    }
    json += ',';
  }
  close_array(json);
}

}  // namespace

void append_elements(std::string& json, const Tensor& tensor) {
  if (tensor.type == DType::bytes) {
    append_strings(json, tensor.data.view);
  } else {
    visit_fixed_width(tensor.type, [&]<class T>(std::type_identity<T>) { append_numbers(json, tensor.values<T>()); });
  }
}

void append_number(std::string& json, float number) { append_element(json, number); }
void append_number(std::string& json, double number) { append_element(json, number); }

void append_shape(std::string& json, ShapeView shape) { append_numbers(json, shape); }

}  // namespace portico::json
