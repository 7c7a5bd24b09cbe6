#include "backend/hosted.h"

#include <algorithm>

namespace portico {

auto have_same_tensors(const HostedFacts& first, const HostedFacts& second) -> bool {
  const auto same_tensor = [](const TensorSpec& one, const TensorSpec& other) {
    return one.name == other.name && one.type == other.type && one.shape == other.shape &&
           one.optional == other.optional && one.any_type == other.any_type;
  };
  return std::ranges::equal(first.signatures, second.signatures, [&](const auto& one, const auto& other) {
    return one.first == other.first && one.second.streams == other.second.streams &&
           std::ranges::equal(one.second.inputs, other.second.inputs, same_tensor) &&
           std::ranges::equal(one.second.outputs, other.second.outputs, same_tensor);
  });
}

}  // namespace portico
