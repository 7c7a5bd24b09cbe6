#pragma once

#include <algorithm>
#include <string_view>

namespace portico::fuzzing {

/// Removes and returns what comes before `mark`, or all of `rest`. The mark goes too.
inline auto take_until(std::string_view& rest, char mark) -> std::string_view {
  const std::string_view before = rest.substr(0, rest.find(mark));
  rest.remove_prefix(std::min(before.size() + 1, rest.size()));
  return before;
}

}  // namespace portico::fuzzing
