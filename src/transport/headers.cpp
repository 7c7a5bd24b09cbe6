#include "transport/headers.h"

#include <absl/strings/match.h>

namespace portico::transport {

void Headers::add(std::string_view name, std::string_view value) {
  constexpr std::size_t usual_size = 256;
  if (text_.empty()) text_.reserve(usual_size);
  text_.append(name).append(value);
  sizes_.push_back({static_cast<std::uint32_t>(name.size()), static_cast<std::uint32_t>(value.size())});
}

auto Headers::find(std::string_view name) const -> std::optional<std::string_view> {
  std::string_view rest = text_;
  for (const Sizes field : sizes_) {
    if (field.name == name.size() && absl::StartsWithIgnoreCase(rest, name))
      return rest.substr(field.name, field.value);
    rest.remove_prefix(field.name + field.value);
  }
  return std::nullopt;
}

}  // namespace portico::transport
