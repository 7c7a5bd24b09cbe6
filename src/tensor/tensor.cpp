#include "tensor/tensor.h"

#include <algorithm>
#include <cstdint>

#include "tensor/strings.h"

namespace portico {
namespace {

auto check_booleans(Bytes data) -> Result<void> {
  const auto wrong = std::ranges::find_if(data, [](std::byte value) { return value > std::byte{1}; });
  if (wrong == data.end()) return {};
  return invalid("element {} is the byte {}, expected 0 or 1 for BOOL", wrong - data.begin(), static_cast<int>(*wrong));
}

}  // namespace

auto Tensor::from_bytes(DType type, Shape shape, SharedBytes data) -> Result<Tensor> {
  PORTICO_ASSIGN(const std::size_t count, checked_element_count(shape));
  if (type == DType::bytes) {
    PORTICO_TRY(check_strings(data.view, count));
    return Tensor{type, std::move(shape), std::move(data)};
  }

  const std::size_t width = width_of(type);
  if (data.view.size() != count * width) {
    return invalid("got {} bytes, expected {} for {} {}", data.view.size(), count * width, name_of(type),
                   describe(shape));
  }
  if (type == DType::boolean) PORTICO_TRY(check_booleans(data.view));
  if (reinterpret_cast<std::uintptr_t>(data.view.data()) % width != 0) data = Buffer::copy_of(data.view).freeze();
  return Tensor{type, std::move(shape), std::move(data)};
}

}  // namespace portico
