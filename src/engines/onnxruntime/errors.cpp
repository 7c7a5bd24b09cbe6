#include "engines/onnxruntime/errors.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "backend/library_message.h"
#include "engines/onnxruntime/division_guard.h"

namespace portico::ort {
namespace {

constexpr auto npos = std::string_view::npos;

/// What follows the first `mark`, or nothing.
auto after(std::string_view text, std::string_view mark) -> std::string_view {
  const auto at = text.find(mark);
  return at == npos ? "" : text.substr(at + mark.size());
}

/// What follows the bracket that closes the first `open`.
auto after_brackets(std::string_view text, char open, char close) -> std::string_view {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == open) ++depth;
    if (text[at] == close && --depth == 0) return text.substr(at + 1);
  }
  return text;
}

/// The library's checks write "FILE:LINE FUNCTION [CONDITION was false. ]REASON". FUNCTION is a name or a signature.
auto without_source_location(std::string_view text) -> std::string_view {
  const auto file = std::min(text.find(".cc:"), text.find(".h:"));
  if (file == npos) return text;
  text = after(text.substr(file), " ");
  if (text.substr(0, text.find('(')).contains("onnxruntime::")) {
    if (const auto unnamed = after(text, "(anonymous namespace)"); !unnamed.empty()) text = unnamed;
    text = after_brackets(text, '(', ')');
    if (text.starts_with(" const")) text = after(text, " const");
    if (text.starts_with(" [with ")) text = after_brackets(text, '[', ']');
  } else {
    text = after(text, " ");
  }
  const auto reason = after(text, " was false. ");
  return without_source_location(reason.empty() ? text : reason);
}

}  // namespace

auto load_failure(const std::exception& error) -> Failure {
  const std::string_view message = error.what();
  const bool too_new = message.contains("Unsupported model IR version") || message.contains("Current official support");
  return invalid("ONNX Runtime cannot load the model: {}{}", as_one_line(without_source_location(message)),
                 too_new ? "; export it with an older IR version and operator set" : "");
}

auto run_failure(const std::exception& error) -> Failure {
  const std::string_view message = error.what();

  // Within a loop or a branch, the operator at fault is the last that is named.
  constexpr std::string_view running = "returned while running ";
  const auto at = message.rfind(running);
  if (at == npos) return fail(Errc::internal, "ONNX Runtime failed: {}", as_one_line(without_source_location(message)));

  const auto report = message.substr(at + running.size());
  const auto kind = as_one_line(report.substr(0, report.find(' ')));
  const auto reason = as_one_line(without_source_location(after(report, "Status Message: ")));
  if (reason.contains("Failed to allocate memory") || reason.contains("bad_alloc")) {
    return fail(Errc::internal, "the model's {} operator ran out of memory: {}", kind, reason);
  }
  if (report.contains(division_guard) && kind == "Gather") {
    return invalid("these inputs make the model divide an integer by zero, or the least integer by -1");
  }
  return invalid("the model's {} operator cannot take these inputs: {}", kind, reason);
}

}  // namespace portico::ort
