#include "tensor/strings.h"

#include <array>
#include <cstdint>
#include <memory>
#include <utility>

#include <boost/endian/conversion.hpp>

namespace portico {
namespace {

auto take_length(Bytes& rest) -> std::size_t {
  return boost::endian::load_little_u32(
      reinterpret_cast<const unsigned char*>(take_up_to(rest, string_prefix_size).data()));
}

}  // namespace

auto check_strings(Bytes encoded, std::size_t count) -> Result<void> {
  constexpr std::string_view rule = "each BYTES element is a 4-byte little-endian length, then that many bytes";
  for (std::size_t index = 0; index < count; ++index) {
    if (encoded.size() < string_prefix_size) {
      return invalid("element {} of {} has only {} bytes for its length; {}", index, count, encoded.size(), rule);
    }
    const std::size_t length = take_length(encoded);
    if (length > encoded.size()) {
      return invalid("element {} declares {} bytes, but only {} remain; {}", index, length, encoded.size(), rule);
    }
    encoded = encoded.subspan(length);
  }
  if (encoded.empty()) return {};
  return invalid("{} spare bytes follow the {} elements that the shape declares; {}", encoded.size(), count, rule);
}

auto take_string(Bytes& rest) -> std::string_view {
  PORTICO_CHECK(rest.size() >= string_prefix_size);
  const std::size_t length = take_length(rest);
  return as_text(take_up_to(rest, length));
}

auto strings_of(const Tensor& tensor) -> std::vector<std::string_view> {
  std::vector<std::string_view> elements;
  elements.reserve(tensor.count());
  for (Bytes rest = tensor.data.view; !rest.empty();) elements.push_back(take_string(rest));
  return elements;
}

void StringTensorBuilder::append(std::string_view element) {
  PORTICO_CHECK(std::in_range<std::uint32_t>(element.size()));
  std::array<unsigned char, string_prefix_size> prefix{};
  boost::endian::store_little_u32(prefix.data(), static_cast<std::uint32_t>(element.size()));
  encoded_.append(as_text(std::as_bytes(std::span{prefix}))).append(element);
  ++count_;
}

auto StringTensorBuilder::finish(Shape shape) && -> Tensor {
  PORTICO_CHECK(count_ == element_count(shape));
  auto owner = std::make_shared<const std::string>(std::move(encoded_));
  const Bytes view = as_bytes(*owner);
  return {DType::bytes, std::move(shape), {view, std::move(owner)}};
}

auto make_string_tensor(Shape shape, std::span<const std::string_view> elements) -> Tensor {
  StringTensorBuilder builder;
  for (const std::string_view element : elements) builder.append(element);
  return std::move(builder).finish(std::move(shape));
}

}  // namespace portico
