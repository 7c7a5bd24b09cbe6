#include "tensor/shape.h"

#include <algorithm>
#include <format>

namespace portico {

auto describe(ShapeView shape) -> std::string { return std::format("{}", shape); }

auto checked_element_count(ShapeView shape) -> Result<std::size_t> {
  if (shape.size() > max_rank) return invalid("the shape has {} dimensions; the limit is {}", shape.size(), max_rank);

  // Engines multiply dimensions in any order, so a zero must not hide the overflow of the others.
  constexpr std::int64_t most_elements = std::int64_t{1} << 56;
  // They cost nothing to send, but something to answer.
  constexpr std::int64_t most_empty_rows = 1 << 20;
  std::int64_t product = 1;
  for (const std::int64_t& size : shape) {
    if (size < 0) return invalid("shape {} has a negative dimension; give the size of the data", describe(shape));
    if (size == 0 && product > most_empty_rows && element_count(shape.first(&size - shape.data())) > 0) {
      return invalid("shape {} has more empty rows than the limit of {}", describe(shape), most_empty_rows);
    }
    if (__builtin_mul_overflow(product, std::max<std::int64_t>(size, 1), &product) || product > most_elements) {
      return invalid("shape {} overflows: it has more elements than any tensor can hold", describe(shape));
    }
  }
  return element_count(shape);
}

}  // namespace portico
