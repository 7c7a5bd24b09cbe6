#include "cli/infer_report.h"

#include <algorithm>
#include <format>
#include <ranges>

#include <absl/strings/str_replace.h>

#include "media/detection.h"
#include "tensor/json_writer.h"
#include "tensor/rows.h"
#include "tensor/strings.h"

namespace portico::cli {
namespace {

constexpr std::int64_t most_lines = 20;
constexpr std::int64_t most_numbers_in_a_line = 10;
constexpr std::size_t longest_string = 2000;

auto string_line(const Tensor& element) -> std::string {
  const std::string_view text = strings_of(element).front();
  if (text.size() <= longest_string) return std::format("{:?}", text);
  return std::format("{:?} ... {} more bytes", text.substr(0, longest_string), text.size() - longest_string);
}

auto number_line(Tensor numbers) -> std::string {
  std::string array;
  json::append_elements(array, take_rows(numbers, std::min(numbers.shape[0], most_numbers_in_a_line)));
  const std::string line = absl::StrReplaceAll(array, {{"[", ""}, {"]", ""}, {",", " "}});
  return numbers.count() == 0 ? line : std::format("{} ... {} more", line, numbers.count());
}

/// A line holds one string, or the numbers along the last axis.
auto report_output(const NamedTensor& output) -> std::string {
  const auto& [type, shape, data, is_text] = output.tensor;
  std::string text = std::format("{}: {} {}\n", escape_controls(output.name), name_of(type), describe(shape));
  const std::int64_t width = type == DType::bytes || shape.empty() ? 1 : shape.back();
  Tensor rest{type, {static_cast<std::int64_t>(output.tensor.count())}, data};
  for (std::int64_t lines = 0; rest.count() > 0; ++lines) {
    if (lines == most_lines) return text + std::format("  ... {} more rows\n", rest.shape[0] / width);
    const Tensor line = take_rows(rest, width);
    text += std::format("  {}\n", type == DType::bytes ? string_line(line) : number_line(line));
  }
  return text;
}

auto heading_of(ShapeView position, std::span<const std::string> row_names) -> std::string {
  if (row_names.empty()) return position.empty() ? "" : std::format("row {}\n", describe(position));
  const std::string name = escape_controls(row_names[position.empty() ? 0 : position.front()]);
  return position.size() > 1 ? std::format("{} at {}\n", name, describe(position.subspan(1))) : name + '\n';
}

auto report_rankings(std::span<const client::Ranking> rankings, std::span<const std::string> row_names) -> std::string {
  if (rankings.empty()) return {};
  std::int64_t rows = 1;
  for (const client::Ranking& ranking : rankings) {
    if (!ranking.position.empty()) rows = std::max(rows, ranking.position.front() + 1);
  }
  if (rows != std::ssize(row_names)) row_names = {};

  std::string text;
  for (const auto& [position, predictions] : rankings) {
    if (rankings.size() > 1) text += heading_of(position, row_names);
    for (const auto& [label, index, score] : predictions) {
      text += std::format("{:8.4f}  {}\n", score, label ? escape_controls(*label) : std::format("class {}", index));
    }
  }
  return text;
}

auto report_detections(std::span<const std::vector<Detection>> by_image, std::span<const std::string> row_names)
    -> std::string {
  std::string text;
  for (const auto& [name, detections] : std::views::zip(row_names, by_image)) {
    if (by_image.size() > 1) text += escape_controls(name) + '\n';
    if (detections.empty()) text += "  nothing detected\n";
    for (const Detection& found : detections) {
      const auto [left, top, right, bottom] = found.box;
      text +=
          std::format("{:8.4f}  {}  [{:.0f}, {:.0f}, {:.0f}, {:.0f}]\n", found.score,
                      found.label.empty() ? std::format("class {}", found.class_index) : escape_controls(found.label),
                      left, top, right, bottom);
    }
  }
  return text;
}

}  // namespace

auto escape_controls(std::string_view text) -> std::string {
  const std::string quoted = std::format("{:?}", text);
  return absl::StrReplaceAll(quoted.substr(1, quoted.size() - 2), {{R"(\")", R"(")"}, {R"(\\)", R"(\)"}});
}

auto report(const client::Reply& reply, std::span<const std::string> row_names) -> std::string {
  if (const auto found = read_detections(reply.outputs, row_names.size()); found && !found->empty()) {
    return report_detections(*found, row_names);
  }
  std::string text = report_rankings(reply.rankings, row_names);
  for (const NamedTensor& output : reply.outputs) text += report_output(output);
  return text;
}

}  // namespace portico::cli
