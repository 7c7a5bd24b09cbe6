#include "serving/samples.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "tensor/strings.h"

namespace portico {

auto sample_shape(const TensorSpec& input, std::int64_t rows, std::int64_t other_sizes) -> Shape {
  if (!input.shape) return {rows};
  Shape shape;
  for (std::size_t axis = 0; axis < input.shape->size(); ++axis) {
    const SizeRange range = input.range_of(axis);
    shape.push_back(std::clamp(axis == 0 ? rows : other_sizes, range.least, range.most));
  }
  return shape;
}

auto sample_size(const Signature& signature, std::int64_t rows, std::int64_t other_sizes) -> double {
  double bytes = 0;
  for (const TensorSpec& input : signature.inputs) {
    const auto width = static_cast<double>(size_of_zero(input.type));
    bytes += std::ranges::fold_left(sample_shape(input, rows, other_sizes), width, std::multiplies<double>{});
  }
  return bytes;
}

auto SampleValues::draw(DType type, Shape shape) -> Tensor {
  const std::size_t count = element_count(shape);
  if (type == DType::bytes) {
    StringTensorBuilder strings;
    for (std::size_t index = 0; index < count; ++index) strings.append(random_() % 2 == 0 ? "a" : "bc");
    return std::move(strings).finish(std::move(shape));
  }
  Buffer data = Buffer::allocate(count * width_of(type));
  visit_fixed_width(type, [&]<class T>(std::type_identity<T>) {
    for (T& element : data.as<T>()) {
      const float value = std::uniform_real_distribution<float>{0, 2}(random_);
      element = static_cast<T>(is_floating(type) ? value : std::floor(value));
    }
  });
  return {type, std::move(shape), std::move(data).freeze()};
}

auto size_of_zero(DType type) -> std::size_t { return type == DType::bytes ? string_prefix_size : width_of(type); }

auto zero_tensor(DType type, Shape shape) -> Tensor {
  Buffer data = Buffer::allocate(element_count(shape) * size_of_zero(type));
  std::ranges::fill(data.view, std::byte{});
  return {type, std::move(shape), std::move(data).freeze()};
}

}  // namespace portico
