#include "repository/ovms/notation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <ranges>
#include <string_view>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "base/text.h"

namespace portico::ovms {
namespace {

using yaml::Value;
using Pair = std::pair<std::string, std::string>;

/// Neither spaces nor case matter.
auto compact(const Value& value) -> std::string {
  std::string text = absl::AsciiStrToUpper(value.text());
  std::erase_if(text, absl::ascii_isspace);
  return text;
}

auto sides_of(std::string_view text) -> Pair { return absl::StrSplit(text, absl::MaxSplits(':', 1)); }

auto items_in_brackets(std::string_view text) -> std::optional<std::vector<std::string>> {
  if (!(text.starts_with('(') && text.ends_with(')')) && !(text.starts_with('[') && text.ends_with(']'))) return {};
  return absl::StrSplit(text.substr(1, text.size() - 2), ',');
}

auto range_in(std::string_view text) -> std::optional<SizeRange> {
  if (text == "-1") return SizeRange{};
  const auto [first, second] = sides_of(text);
  const auto least = parse_number<std::int32_t>(first);
  const auto most = text.contains(':') ? parse_number<std::int32_t>(second) : least;
  if (!least || !most || *least < 0 || *most < *least) return std::nullopt;
  return SizeRange{*least, *most};
}

auto is_layout(std::string_view text) -> bool {
  const std::string axes = absl::StrReplaceAll(text, {{"...", "*"}});
  return !text.empty() && !text.contains('*') && std::ranges::all_of(axes, [&](char axis) {
    return axis == '?' || (std::string_view{"NCHWD*"}.contains(axis) && std::ranges::count(axes, axis) == 1);
  });
}

auto type_named(std::string_view name) -> std::optional<DType> {
  const auto type = dtype_named(name);
  return type == DType::boolean || type == DType::bytes ? std::nullopt : type;
}

}  // namespace

auto is_auto(const Value& value) -> bool { return compact(value) == "AUTO"; }

auto batch_size_in(const Value& value) -> Result<std::optional<SizeRange>> {
  const auto range = range_in(compact(value));
  if (!range) return value.expected("a number, -1, a range such as 1:8, or auto");
  return range->most == 0 ? std::nullopt : range;
}

auto shape_in(const Value& value) -> Result<std::vector<SizeRange>> {
  constexpr std::string_view form = R"x("auto", or text such as "(1,3,224,224)", where a size may be -1 or 200:300)x";
  const auto items = items_in_brackets(compact(value));
  if (!items || items->size() > max_rank) return value.expected(form);
  std::vector<SizeRange> shape;
  for (const std::string& item : *items) {
    const auto range = range_in(item);
    if (!range) return value.expected(form);
    shape.push_back(*range);
  }
  return shape;
}

auto layout_in(const Value& value) -> Result<Conversion<std::string>> {
  const std::string text = compact(value);
  auto [client, model] = text.contains(':') ? sides_of(text) : Pair{text, text};
  if (is_layout(client) && is_layout(model)) return Conversion{std::move(client), std::move(model)};
  return value.expected("a layout of N, C, H, W, D, ? and ..., or the request's and the model's, as in NHWC:NCHW");
}

auto color_in(const Value& value) -> Result<Conversion<std::string>> {
  constexpr auto colors = std::to_array<std::string_view>({"RGB", "BGR", "GRAY", "NV12", "I420"});
  auto [model, client] = sides_of(compact(value));
  for (const std::string& color : {model, client}) {
    if (color == "NV12_2" || color == "I420_3") {
      return unsupported(value, "planes as separate inputs are not supported; send them joined, as NV12 or I420");
    }
    if (!std::ranges::contains(colors, color)) return value.expected("two of " + quote_all(colors) + ", as in RGB:BGR");
  }
  return Conversion{std::move(client), std::move(model)};
}

auto types_in(const Value& value) -> Result<Conversion<DType>> {
  const auto [first, second] = sides_of(compact(value));
  const auto client = type_named(first);
  const auto model = type_named(second);
  if (client && model) return Conversion{*client, *model};
  for (const std::string& name : {first, second}) {
    if (name == "INT4" || name == "UINT4" || name == "UINT1") {
      return unsupported(value, "types of less than a byte are not supported; use int8 or uint8");
    }
  }
  return value.expected("the request's type and the model's, as in uint8:fp32");
}

auto numbers_in(const Value& value) -> Result<std::vector<float>> {
  std::vector<std::string> items = items_in_brackets(compact(value)).value_or({compact(value)});
  if (value.is(yaml::Node::Kind::list) && value.size() > 0) {
    items = {std::from_range, value.children() | std::views::transform(compact)};
  }
  std::vector<float> numbers;
  for (const std::string& item : items) {
    const auto number = parse_number<float>(item);
    if (!number || !std::isfinite(*number))
      return value.expected("a number, or one a channel, as in [123.7,116.3,103.5]");
    numbers.push_back(*number);
  }
  return numbers;
}

auto unsupported(const Value& value, std::string_view message) -> Failure {
  return Failure{Error{Errc::unsupported, value.problem(message).error().message}};
}

}  // namespace portico::ovms
