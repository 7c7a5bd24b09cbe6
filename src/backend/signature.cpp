#include "backend/signature.h"

#include <algorithm>
#include <format>

namespace portico {

auto TensorSpec::accepts(ShapeView actual) const -> bool {
  return !shape || std::ranges::equal(*shape, actual, [](auto declared, auto size) {
    return declared == any_size || declared == size;
  });
}

auto index_of(std::span<const TensorSpec> specs, std::string_view name) -> std::optional<std::size_t> {
  const auto spec = std::ranges::find(specs, name, &TensorSpec::name);
  if (spec == specs.end()) return std::nullopt;
  return spec - specs.begin();
}

auto describe(const TensorSpec& spec) -> std::string {
  return std::format("{} {}", name_of(spec.type), spec.shape ? describe(*spec.shape) : "of any shape");
}

}  // namespace portico
