#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <utility>

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/result.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

namespace portico {

/// A typed, shaped, read-only view, cheap to copy. The data is row-major, aligned for its type, and exactly as long
/// as the shape says; `bytes` elements are encoded as in strings.h. Without an owner it borrows the data.
struct Tensor {
  DType type = DType::f32;
  Shape shape;
  SharedBytes data;
  bool is_text = false;  ///< Its `bytes` elements came as text, from a client or a model that tells the two apart.

  /// The checked way in, for bytes from outside. Copies them only if they are misaligned.
  static auto from_bytes(DType type, Shape shape, SharedBytes data) -> Result<Tensor>;

  auto count() const -> std::size_t { return element_count(shape); }

  template <class T>
  auto values() const -> std::span<const T> {
    return {reinterpret_cast<const T*>(data.view.data()), data.view.size() / sizeof(T)};
  }
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// A tensor that owns a copy of `values`, which must fill `shape`.
template <class T>
auto make_tensor(DType type, Shape shape, std::span<const T> values) -> Tensor {
  PORTICO_CHECK(sizeof(T) == width_of(type) && values.size() == element_count(shape));
  return {type, std::move(shape), Buffer::copy_of(std::as_bytes(values)).freeze()};
}

}  // namespace portico
