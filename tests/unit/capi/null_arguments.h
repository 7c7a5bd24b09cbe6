#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace portico::testing {

/// Somewhere for a result that the test ignores.
template <class T>
auto place() -> T* {
  static T value{};
  return &value;
}

/// Calls `function` once for each argument that is a pointer, with that one null. Write `nullptr` for any that may be.
template <class Function, class... Arguments>
auto call_with_each_null(Function function, Arguments... arguments) {
  std::vector<decltype(function(arguments...))> results;
  const auto call_without = [&]<std::size_t Position>(std::integral_constant<std::size_t, Position>) {
    if constexpr (std::is_pointer_v<std::tuple_element_t<Position, std::tuple<Arguments...>>>) {
      std::tuple<Arguments...> changed{arguments...};
      std::get<Position>(changed) = nullptr;
      results.push_back(std::apply(function, changed));
    }
  };
  [&]<std::size_t... Positions>(std::index_sequence<Positions...>) {
    (call_without(std::integral_constant<std::size_t, Positions>{}), ...);
  }(std::index_sequence_for<Arguments...>{});
  return results;
}

}  // namespace portico::testing
