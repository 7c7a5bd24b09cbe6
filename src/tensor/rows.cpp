#include "tensor/rows.h"

#include <algorithm>
#include <utility>

#include "tensor/strings.h"

namespace portico {
namespace {

auto size_of_first(const Tensor& tensor, std::size_t elements) -> std::size_t {
  if (tensor.type != DType::bytes) return elements * width_of(tensor.type);
  Bytes after = tensor.data.view;
  for (; elements > 0; --elements) take_string(after);
  return tensor.data.view.size() - after.size();
}

}  // namespace

auto have_like_rows(const Tensor& first, const Tensor& second) -> bool {
  return first.type == second.type &&
         std::ranges::equal(ShapeView{first.shape}.subspan(1), ShapeView{second.shape}.subspan(1));
}

auto join_rows(std::span<const Tensor* const> parts) -> Tensor {
  Shape shape = parts.front()->shape;
  shape[0] = 0;
  std::size_t size = 0;
  for (const Tensor* part : parts) {
    shape[0] += part->shape[0];
    size += part->data.view.size();
  }
  Buffer joined = Buffer::allocate(size);
  auto next = joined.view.begin();
  for (const Tensor* part : parts) next = std::ranges::copy(part->data.view, next).out;
  return {parts.front()->type, std::move(shape), std::move(joined).freeze()};
}

auto take_rows(Tensor& rest, std::int64_t count) -> Tensor {
  PORTICO_CHECK(!rest.shape.empty() && count <= rest.shape[0]);
  Tensor taken{rest.type, rest.shape};
  taken.shape[0] = count;
  taken.data = rest.data.share(take_up_to(rest.data.view, size_of_first(rest, taken.count())));
  rest.shape[0] -= count;
  return taken;
}

}  // namespace portico
