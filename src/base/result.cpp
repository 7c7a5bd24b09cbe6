#include "base/result.h"

namespace portico {

auto Error::within(std::string_view context) const -> Error { return {code, std::format("{}: {}", context, message)}; }

auto detail::format_message(std::string_view format, std::format_args arguments) -> std::string {
  return std::vformat(format, arguments);
}

}  // namespace portico
