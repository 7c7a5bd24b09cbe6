#include "base/text.h"

#include <array>
#include <format>

namespace portico {

auto quote(std::string_view text) -> std::string {
  constexpr std::size_t longest = 200;
  auto escaped = std::format("{:?}", text.substr(0, longest));
  escaped.front() = escaped.back() = '\'';
  if (text.size() > longest) escaped += "...";
  return escaped;
}

auto describe_size(std::size_t bytes) -> std::string {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return std::format("{:.4g} {}", amount, units[unit]);
}

}  // namespace portico
