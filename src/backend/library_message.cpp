#include "backend/library_message.h"

#include <format>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

namespace portico {

auto as_one_line(std::string_view message) -> std::string {
  constexpr std::size_t longest = 600;
  auto line = absl::StrReplaceAll(message.substr(0, longest), {{"\n", " "}, {"\"", "'"}});
  absl::RemoveExtraAsciiWhitespace(&line);
  line = std::format("{:?}", line);
  return line.substr(1, line.size() - 2) + (message.size() > longest ? "..." : "");
}

}  // namespace portico
