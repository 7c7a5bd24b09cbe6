#include "client/npy.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <ranges>
#include <string>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <boost/nowide/utf/convert.hpp>

#include "base/text.h"
#include "tensor/strings.h"

namespace portico::client {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

constexpr std::array<std::pair<std::string_view, DType>, 12> fixed_width_codes{{
    {"b1", DType::boolean},
    {"u1", DType::u8},
    {"u2", DType::u16},
    {"u4", DType::u32},
    {"u8", DType::u64},
    {"i1", DType::i8},
    {"i2", DType::i16},
    {"i4", DType::i32},
    {"i8", DType::i64},
    {"f2", DType::f16},
    {"f4", DType::f32},
    {"f8", DType::f64},
}};

/// How an element is stored.
struct Item {
  DType type = DType::f32;
  std::size_t size = 0;
  std::size_t unit = 0;  ///< The size of what has a byte order: a number, or one character of a string.
  bool is_big_endian = false;
};

/// Removes the magic, the version and the header, and returns the header: a Python dictionary.
auto take_header(Bytes& rest) -> Result<std::string_view> {
  const std::string_view start = as_text(take_up_to(rest, magic.size() + 2));
  if (!is_npy(start) || rest.empty()) return invalid("it is not a .npy file; write it with numpy.save");
  const int version = static_cast<unsigned char>(start[magic.size()]);
  if (version < 1 || version > 3) return fail(Errc::unsupported, "it has .npy version {}, expected 1 to 3", version);
  std::size_t size = 0;
  for (const std::byte digit : take_up_to(rest, version == 1 ? 2 : 4) | std::views::reverse) {
    size = size * 256 + std::to_integer<std::size_t>(digit);
  }
  if (size > rest.size()) return invalid("it is cut short in its header");
  return as_text(take_up_to(rest, size));
}

/// What follows `key` in the header.
auto field(std::string_view header, std::string_view key) -> Result<std::string_view> {
  const std::string label = std::format("'{}':", key);
  const std::size_t at = header.find(label);
  if (at == std::string_view::npos) return invalid("its header has no {}", quote(key));
  return absl::StripLeadingAsciiWhitespace(header.substr(at + label.size()));
}

auto read_item(std::string_view text) -> Result<Item> {
  if (!text.starts_with('\'')) return fail(Errc::unsupported, "it is a structured array; save each field by itself");
  std::string_view code = text.substr(1, text.find('\'', 1) - 1);
  const bool is_big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);

  for (const auto& [known, type] : fixed_width_codes) {
    if (code == known) return Item{type, width_of(type), width_of(type), is_big_endian};
  }
  if (code.starts_with('S') || code.starts_with('U')) {
    const std::size_t unit = code.starts_with('U') ? sizeof(char32_t) : 1;
    const std::size_t length = parse_number<std::uint32_t>(code.substr(1)).value_or(0);
    if (length > 0) return Item{DType::bytes, length * unit, unit, is_big_endian};
  }
  if (code.starts_with('O')) {
    return fail(Errc::unsupported, "it is an array of Python objects; save it after .astype(str) or .astype(float)");
  }
  return fail(Errc::unsupported, "it has the NumPy type {}, expected real numbers, booleans or strings", quote(code));
}

auto read_shape(std::string_view text) -> Result<Shape> {
  const std::size_t end = text.find(')');
  if (!text.starts_with('(') || end == std::string_view::npos) return invalid("its shape is not a tuple");
  Shape shape;
  for (const std::string_view word :
       absl::StrSplit(text.substr(1, end - 1), absl::ByAnyChar{", "}, absl::SkipEmpty{})) {
    const auto size = parse_number<std::int64_t>(word);
    if (!size) return invalid("its shape holds {}, expected a number", quote(word));
    shape.push_back(*size);
  }
  return shape;
}

/// Reorders items whose first axis varies fastest.
auto to_row_major(Bytes data, ShapeView shape, std::size_t item_size) -> Buffer {
  Buffer reordered = Buffer::allocate(data.size());
  for (std::size_t index = 0; !data.empty(); ++index) {
    std::size_t place = 0;
    for (std::size_t rest = index; const std::size_t size : shape) {
      place = place * size + rest % size;
      rest /= size;
    }
    std::ranges::copy(take_up_to(data, item_size), &reordered.view[place * item_size]);
  }
  return reordered;
}

/// NumPy pads strings with NULs, and stores text as UTF-32.
auto to_strings(const Buffer& data, const Item& item, Shape shape) -> Tensor {
  StringTensorBuilder strings;
  for (Bytes rest = data.view; !rest.empty();) {
    const Bytes stored = take_up_to(rest, item.size);
    const auto* wide = reinterpret_cast<const char32_t*>(stored.data());
    const std::string text = item.unit == 1
                                 ? std::string{as_text(stored)}
                                 : boost::nowide::utf::convert_string<char>(wide, wide + item.size / item.unit);
    strings.append(std::string_view{text}.substr(0, text.find_last_not_of('\0') + 1));
  }
  return std::move(strings).finish(std::move(shape));
}

}  // namespace

auto is_npy(std::string_view file) -> bool { return file.starts_with(magic); }

auto read_npy(std::string_view file) -> Result<Tensor> {
  Bytes rest = as_bytes(file);
  PORTICO_ASSIGN(const std::string_view header, take_header(rest));
  PORTICO_ASSIGN(const Item item, field(header, "descr").and_then(read_item));
  PORTICO_ASSIGN(const std::string_view is_fortran, field(header, "fortran_order"));
  PORTICO_ASSIGN(Shape shape, field(header, "shape").and_then(read_shape));
  PORTICO_ASSIGN(const std::size_t count, checked_element_count(shape));
  if (rest.size() % item.size != 0 || rest.size() / item.size != count) {
    return invalid("it has {} bytes of data, expected {} elements of {} bytes for shape {}", rest.size(), count,
                   item.size, describe(shape));
  }

  Buffer data = is_fortran.starts_with("True") ? to_row_major(rest, shape, item.size) : Buffer::copy_of(rest);
  if (item.is_big_endian) {
    for (auto unit : data.view | std::views::chunk(item.unit)) std::ranges::reverse(unit);
  }
  if (item.type == DType::bytes) return to_strings(data, item, std::move(shape));
  return Tensor::from_bytes(item.type, std::move(shape), std::move(data).freeze());
}

}  // namespace portico::client
