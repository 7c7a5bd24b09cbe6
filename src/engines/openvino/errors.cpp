#include "engines/openvino/errors.h"

#include <ranges>
#include <string_view>

#include "backend/library_message.h"

namespace portico::vino {

auto reason_of(const std::exception& error) -> std::string {
  std::string reason;
  for (const auto part : std::views::split(std::string_view{error.what()}, '\n')) {
    const std::string_view line{part};
    const bool noise = line.starts_with("Exception from ") || line.contains("' failed at ") ||
                       line.starts_with("FrontEnd API failed") || line.starts_with("To facilitate");
    if (!noise) reason.append(line).push_back('\n');
  }
  const auto plain = as_one_line(reason);
  return plain.empty() ? as_one_line(error.what()) : plain;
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
