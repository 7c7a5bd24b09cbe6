#include "media/padded_text.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "tensor/strings.h"

namespace portico {

auto is_byte_matrix(const TensorSpec& spec) -> bool {
  return spec.type == DType::u8 && spec.shape && spec.shape->size() == 2;
}

auto padded_shape(std::span<const std::string_view> texts, const TensorSpec& spec, std::size_t max_bytes)
    -> Result<Shape> {
  const auto longest = std::ranges::max_element(texts, {}, &std::string_view::size);
  const std::int64_t length = texts.empty() ? 0 : std::ssize(*longest);
  const std::int64_t width = std::clamp(length + 1, spec.range_of(1).least, spec.range_of(1).most);
  if (length > width) {
    return invalid("element {} has {} bytes, but the model takes at most {}; shorten it", longest - texts.begin(),
                   length, width);
  }

  Shape shape{std::ssize(texts), width};
  if (const SizeRange rows = spec.range_of(0); !rows.contains(shape[0])) {
    if (rows.is_fixed()) return invalid("got {} texts, expected {}", texts.size(), rows.least);
    return invalid("got {} texts, expected from {} to {}", texts.size(), rows.least, rows.most);
  }
  if (checked_element_count(shape).value_or(max_bytes + 1) > max_bytes) {
    return fail(
        Errc::too_large,
        "{} texts padded to {} bytes are over the limit of {}; send long texts apart or raise --max-request-size",
        texts.size(), width, describe_size(max_bytes));
  }
  return shape;
}

auto pad_texts(std::span<const std::string_view> texts, Shape shape) -> Tensor {
  Buffer rows = Buffer::allocate(element_count(shape));
  auto row = rows.view.begin();
  for (const std::string_view text : texts) {
    const auto padding = std::ranges::copy(as_bytes(text), row).out;
    row += shape[1];
    std::fill(padding, row, std::byte{});
  }
  return {DType::u8, std::move(shape), std::move(rows).freeze()};
}

auto unpad_texts(const Tensor& rows) -> Tensor {
  PORTICO_CHECK(rows.shape.size() == 2);
  StringTensorBuilder texts;
  Bytes rest = rows.data.view;
  for (std::int64_t index = 0; index < rows.shape[0]; ++index) {
    const std::string_view row = as_text(take_up_to(rest, rows.shape[1]));
    texts.append(row.substr(0, row.find('\0')));
  }
  return std::move(texts).finish({rows.shape[0]});
}

}  // namespace portico
