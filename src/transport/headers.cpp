#include "transport/headers.h"

#include <algorithm>
#include <iterator>

#include <absl/strings/ascii.h>

namespace portico::transport {
namespace {

auto take_line(std::string_view& rest) -> std::string_view {
  const std::string_view line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(line.size() + 1);
  return line;
}

}  // namespace

void Headers::add(std::string_view name, std::string_view value) {
  constexpr std::size_t usual_size = 384;
  if (lines_.empty()) lines_.reserve(usual_size);
  lines_ += name;
  const auto added = std::prev(lines_.end(), std::ssize(name));
  std::transform(added, lines_.end(), added, absl::ascii_tolower);
  lines_ += '\n';
  lines_ += value;
  lines_ += '\n';
}

auto Headers::find(std::string_view name) const -> std::optional<std::string_view> {
  for (std::string_view rest = lines_; !rest.empty();) {
    const bool found = take_line(rest) == name;
    const std::string_view value = take_line(rest);
    if (found) return value;
  }
  return std::nullopt;
}

}  // namespace portico::transport
