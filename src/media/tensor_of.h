#pragma once

// One field of each item, as a tensor.

#include <algorithm>
#include <functional>
#include <ranges>
#include <type_traits>
#include <utility>

#include "tensor/strings.h"
#include "tensor/tensor.h"

namespace portico {

/// A field may be several elements, as a box is. Together they must fill `shape`.
template <std::ranges::sized_range Items, class Projection>
auto tensor_of(DType type, Shape shape, const Items& items, Projection field) -> Tensor {
  using Field = std::remove_cvref_t<std::invoke_result_t<Projection&, std::ranges::range_reference_t<const Items>>>;
  Buffer buffer = Buffer::allocate(std::ranges::size(items) * sizeof(Field));
  PORTICO_CHECK(buffer.view.size() == element_count(shape) * width_of(type));
  std::ranges::transform(items, buffer.as<Field>().begin(), field);
  return {type, std::move(shape), std::move(buffer).freeze()};
}

template <class Items, class Projection>
auto text_tensor_of(Shape shape, const Items& items, Projection field) -> Tensor {
  StringTensorBuilder builder;
  for (const auto& item : items) builder.append(std::invoke(field, item));
  Tensor tensor = std::move(builder).finish(std::move(shape));
  tensor.is_text = true;
  return tensor;
}

}  // namespace portico
