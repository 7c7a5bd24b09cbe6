#include "client/cast.h"

#include <cmath>
#include <concepts>
#include <limits>
#include <optional>
#include <utility>

namespace portico::client {
namespace {

/// Holds every value of every type exactly.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

template <class T>
auto widen(T value) -> Exact {
  if constexpr (std::integral<T>) {
    return value;
  } else {
    return static_cast<double>(value);
  }
}

template <class T>
auto narrow(Exact value, bool may_round) -> std::optional<T> {
  if constexpr (std::integral<T>) {
    const bool fits = value >= std::numeric_limits<T>::min() && value <= std::numeric_limits<T>::max();
    return fits && value == std::trunc(value) ? std::optional{static_cast<T>(value)} : std::nullopt;
  } else {
    const auto nearest = static_cast<T>(static_cast<double>(value));
    const bool is_kept = widen(nearest) == value || std::isnan(value);
    return is_kept || (may_round && std::isfinite(widen(nearest))) ? std::optional{nearest} : std::nullopt;
  }
}

using ElementReader = Exact (*)(const Tensor&, std::size_t index);

/// A pointer, so that the loop is compiled once for each type and not for each pair.
auto element_reader(DType type) -> ElementReader {
  return visit_fixed_width(type, []<class T>(std::type_identity<T>) -> ElementReader {
    return [](const Tensor& tensor, std::size_t index) { return widen(tensor.values<T>()[index]); };
  });
}

}  // namespace

auto cast(const Tensor& tensor, DType type) -> Result<Tensor> {
  if (tensor.type == type) return tensor;
  const ElementReader element = element_reader(tensor.type);
  return visit_fixed_width(type, [&]<class T>(std::type_identity<T>) -> Result<Tensor> {
    Buffer buffer = Buffer::allocate(tensor.count() * sizeof(T));
    for (std::size_t index = 0; T& slot : buffer.as<T>()) {
      const Exact value = element(tensor, index);
      const auto narrowed = narrow<T>(value, tensor.type == DType::f64);
      if (!narrowed) {
        return invalid("it is {}, and {} cannot hold element {}, which is {:.17g}", name_of(tensor.type), name_of(type),
                       index, value);
      }
      slot = *narrowed;
      ++index;
    }
    return Tensor{type, tensor.shape, std::move(buffer).freeze()};
  });
}

}  // namespace portico::client
