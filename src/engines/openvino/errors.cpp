#include "engines/openvino/errors.h"

#include <format>
#include <ranges>
#include <string_view>

#include "backend/library_message.h"

namespace portico::vino {
namespace {

/// OpenVINO lists a node's tensors before it says what is wrong, and with the sizes that they had before.
auto with_short_node(std::string_view line) -> std::string {
  constexpr std::string_view before_name = "' with friendly_name ";
  const auto name = line.find(before_name);
  if (!line.starts_with("While validating node '") || name == std::string_view::npos) return std::string{line};
  const std::string_view kind = line.substr(line.find_first_of(':') + 2);
  return std::format("at {} {}", kind.substr(0, kind.find(' ')), line.substr(name + before_name.size()));
}

}  // namespace

auto reason_of(const std::exception& error) -> std::string {
  const std::string_view message = error.what();
  if (message.contains("bad_alloc")) return "there is not enough memory; check the sizes of the model's tensors";
  std::string reason;
  for (const auto part : std::views::split(message, '\n')) {
    const std::string_view line{part};
    const bool noise = line.starts_with("Exception from ") || line.contains("' failed at ") ||
                       line.starts_with("FrontEnd API failed") || line.starts_with("To facilitate");
    if (!noise) reason.append(with_short_node(line)).push_back('\n');
  }
  const auto plain = as_one_line(reason);
  return plain.empty() ? as_one_line(message) : plain;
}

auto run_failure(const std::exception& error) -> Failure {
  // The plugin writes "[CPU] KIND node with name ...".
  const std::string_view message = error.what();
  const auto end = message.find(" node with name ");
  if (end == std::string_view::npos || message.contains("Failed to allocate") || message.contains("bad_alloc")) {
    return fail(Errc::internal, "OpenVINO failed: {}", reason_of(error));
  }
  const auto start = message.find_last_of(" \n", end - 1) + 1;
  return invalid("the model's {} operator cannot take these inputs: {}",
                 as_one_line(message.substr(start, end - start)), reason_of(error));
}

}  // namespace portico::vino
