#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include <absl/container/inlined_vector.h>

#include "base/result.h"
#include "tensor/dtype.h"

namespace portico {

/// Empty for a scalar. A model's declared shapes may hold `any_size`; a tensor's never does.
using Shape = absl::InlinedVector<std::int64_t, 4>;
using ShapeView = std::span<const std::int64_t>;

inline constexpr std::int64_t any_size = -1;
inline constexpr std::size_t max_rank = 32;

/// "[1, 3, -1]".
auto describe(ShapeView shape) -> std::string;

/// Fails on too many dimensions, a negative one, too many empty rows, or a count whose size in bytes could overflow.
auto checked_element_count(ShapeView shape) -> Result<std::size_t>;

/// For shapes that have been checked, as every tensor's has.
inline auto element_count(ShapeView shape) -> std::size_t {
  std::size_t count = 1;
  for (const std::int64_t size : shape) count *= static_cast<std::size_t>(size);
  return count;
}

}  // namespace portico
