#include "engines/openvino/free_sizes.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "engines/openvino/errors.h"

namespace portico::vino {

auto reshaped(const ov::Model& model, const PartialShapes& shapes) -> Result<std::shared_ptr<ov::Model>> try {
  auto copy = model.clone();
  reshape(*copy, shapes);
  return copy;
} catch (const std::exception& error) {
  return invalid("{}", reason_of(error));
}

auto pin_rigid_axes(const ov::Model& model, PartialShapes wanted) -> PartialShapes {
  if (!reshaped(model, wanted)) return wanted;
  const PartialShapes own = input_shapes(model);
  PartialShapes pinned = wanted;
  for (std::size_t input = 0; input < own.size(); ++input) {
    for (std::ptrdiff_t axis = 0; axis < std::ssize(own[input]); ++axis) {
      if (own[input][axis].is_dynamic() || wanted[input][axis].is_static()) continue;
      const std::int64_t size = own[input][axis].get_length();
      const auto is_allowed = [&](std::int64_t other) {
        PartialShapes trial = wanted;
        trial[input][axis] = other;
        return other > 0 && other != size && reshaped(model, trial);
      };
      if (std::ranges::none_of(std::to_array<std::int64_t>({2 * size, size / 2, size + 1, size - 1, 1}), is_allowed)) {
        pinned[input][axis] = size;
      }
    }
  }
  return pinned;
}

}  // namespace portico::vino
