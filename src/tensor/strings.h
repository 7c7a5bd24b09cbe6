#pragma once

// The one codec for `bytes` tensors: each element is a 32-bit little-endian length, then that many bytes.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "tensor/tensor.h"

namespace portico {

inline constexpr std::size_t string_prefix_size = 4;

/// Succeeds if `encoded` is exactly `count` elements.
auto check_strings(Bytes encoded, std::size_t count) -> Result<void>;

/// Removes and returns the first element of a tensor's data, which is known to be well formed.
auto take_string(Bytes& rest) -> std::string_view;

/// Views of the elements of a `bytes` tensor.
auto strings_of(const Tensor& tensor) -> std::vector<std::string_view>;

/// Builds a `bytes` tensor an element at a time.
class StringTensorBuilder {
 public:
  /// `element` must be shorter than 4 GiB.
  void append(std::string_view element);

  /// The elements appended must fill `shape`.
  auto finish(Shape shape) && -> Tensor;

 private:
  std::string encoded_;
  std::size_t count_ = 0;
};

auto make_string_tensor(Shape shape, std::span<const std::string_view> elements) -> Tensor;

}  // namespace portico
