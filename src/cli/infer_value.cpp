#include "cli/infer_value.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "base/text.h"
#include "client/cast.h"
#include "client/json_text.h"
#include "client/npy.h"
#include "tensor/strings.h"

namespace portico::cli {
namespace {

using Kind = InferValue::Kind;

constexpr std::size_t largest_file = 2UZ << 30;
constexpr std::string_view how_to_send_text = R"(to send it as text, write it as JSON: '["..."]')";

auto looks_like_a_path(std::string_view text) -> bool {
  constexpr std::array endings{".avif", ".bin", ".bmp", ".csv", ".flac", ".gif", ".heic", ".jpeg", ".jpg", ".json",
                               ".mp3",  ".npy", ".npz", ".pdf", ".png",  ".tif", ".tiff", ".txt",  ".wav", ".webp"};
  constexpr std::array beginnings{"/", "./", "../", "~/"};
  return std::ranges::any_of(endings, [&](auto ending) { return absl::EndsWithIgnoreCase(text, ending); }) ||
         (!text.contains(' ') && std::ranges::any_of(beginnings, [&](auto start) { return text.starts_with(start); }));
}

/// Reads in pieces, because a pipe has no size.
auto read_file(const std::filesystem::path& path) -> Result<std::string> {
  if (is_directory(path)) return invalid("it is a folder; name the files in it or, {}", how_to_send_text);
  const std::size_t size = is_regular_file(path) ? file_size(path) : 0;
  std::ifstream file{path, std::ios::binary};
  std::string content;
  for (std::array<char, 1 << 16> piece{}; file && std::max(size, content.size()) <= largest_file;) {
    content.append(piece.data(), file.read(piece.data(), piece.size()).gcount());
  }
  if (file.eof()) return content;
  if (file) return fail(Errc::too_large, "it is larger than the limit of {}", describe_size(largest_file));
  return invalid("it cannot be read: {}", std::generic_category().message(errno));
}

auto json_file(std::string_view content) -> Result<InferValue> {
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF"))
    return invalid("it is UTF-16; save it as UTF-8");
  content = absl::StripAsciiWhitespace(absl::StripPrefix(content, "\xEF\xBB\xBF"));
  if (content.empty()) return invalid("it is empty, expected a JSON request or array");
  return InferValue{content.starts_with('{') ? Kind::request : Kind::json_file, std::string{content}};
}

/// Text may begin with a digit or a bracket too, so an input of strings takes only an array of strings for JSON.
auto is_json_for(std::string_view text, DType type) -> bool {
  text = absl::StripAsciiWhitespace(text);
  if (type != DType::bytes)
    return text.starts_with('[') || text == "true" || text == "false" || parse_number<double>(text);
  const std::size_t first = text.find_first_not_of("[ \t\r\n");
  return text.starts_with('[') && first != std::string_view::npos && (text[first] == '"' || text[first] == '{');
}

auto read_tensor(const InferValue& value, const client::TensorMetadata& input) -> Result<Tensor> {
  if (value.kind == Kind::npy_file) return client::read_npy(value.content);
  if (value.kind == Kind::json_file || (value.kind == Kind::typed && is_json_for(value.content, input.type))) {
    return client::read_json_tensor(value.content, input.type);
  }
  const bool takes_text = input.type == DType::bytes || (input.type == DType::u8 && input.shape.size() == 2);
  if (value.kind == Kind::typed && !takes_text) {
    return invalid("it is not a file, a number or a JSON array, and input {} is {} {}, which takes no text",
                   quote(input.name), name_of(input.type), describe(input.shape));
  }
  return make_string_tensor({}, std::array{std::string_view{value.content}});
}

/// Gives a lone element the rank of `wanted`, and a lone row its batch axis.
void add_missing_axes(Shape& shape, ShapeView wanted) {
  const auto fits = [](std::int64_t size, std::int64_t declared) { return declared == any_size || size == declared; };
  if (shape.empty()) {
    shape.assign(wanted.size(), 1);
  } else if (!wanted.empty() && std::ranges::equal(shape, wanted.subspan(1), fits)) {
    shape.insert(shape.begin(), 1);
  }
}

}  // namespace

auto is_path(std::string_view text) -> bool {
  std::error_code ignored;
  return std::filesystem::exists(text, ignored);
}

auto load_value(std::string_view text) -> Result<InferValue> {
  if (!is_path(text)) {
    if (looks_like_a_path(text)) return fail(Errc::not_found, "there is no such file; {}", how_to_send_text);
    return InferValue{Kind::typed, std::string{text}};
  }
  if (absl::EndsWithIgnoreCase(text, ".npz"))
    return fail(Errc::unsupported, "it is an archive; save each array as .npy");
  PORTICO_ASSIGN(std::string content, read_file(text));
  if (absl::EndsWithIgnoreCase(text, ".json")) return json_file(content);
  const bool is_npy = client::is_npy(content) || absl::EndsWithIgnoreCase(text, ".npy");
  return InferValue{is_npy ? Kind::npy_file : Kind::other_file, std::move(content)};
}

auto to_tensor(const InferValue& value, const client::TensorMetadata& input) -> Result<Tensor> {
  PORTICO_ASSIGN(Tensor tensor, read_tensor(value, input));
  if (tensor.type == DType::bytes && input.type != DType::bytes) {  // The server decodes a list of pictures or texts.
    add_missing_axes(tensor.shape, Shape{any_size});
    return tensor;
  }
  add_missing_axes(tensor.shape, input.shape);
  return input.type == DType::bytes ? tensor : client::cast(tensor, input.type);
}

}  // namespace portico::cli
