#include "cli/model_summary.h"

#include <algorithm>
#include <format>
#include <iterator>
#include <ranges>
#include <variant>

#include "base/text.h"
#include "serving/pipeline_spec.h"

namespace portico::cli {
namespace {

/// A name from a file, with control characters escaped.
auto printable(std::string_view name) -> std::string {
  const std::string quoted = quote(name);
  return quoted.size() == name.size() + 2 ? std::string{name} : quoted;
}

auto notes_on(const TensorSpec& tensor) -> std::string {
  std::string notes;
  if (tensor.also_takes != Encoded::nothing) notes += std::format(", or {}", name_of(tensor.also_takes));
  if (tensor.optional) notes += ", optional";
  if (!tensor.labels.empty()) notes += std::format(", {} labels", tensor.labels.size());
  return notes;
}

/// "find, lines (for each item: crop, read)".
auto list_steps(const PipelineSpec& pipeline) -> std::string {
  std::string list;
  for (const StepSpec& step : pipeline.steps) {
    list += (list.empty() ? "" : ", ") + printable(step.name);
    std::string detail = std::ranges::any_of(step.inputs, &Feed::each) ? "for each item" : "";
    if (const auto* group = std::get_if<SharedPipeline>(&step.target)) {
      detail += (detail.empty() ? "" : ": ") + list_steps(*group->spec);
    }
    if (!detail.empty()) list += " (" + detail + ")";
  }
  return list.empty() ? "no steps" : list;
}

auto how_it_runs(const ModelSpec& spec) -> std::string {
  if (!spec.pipelines.empty()) return "pipeline of " + list_steps(*spec.pipelines.begin()->second.spec);
  return std::format("{} on {}, {}, {}", name_of(spec.file.format), spec.engine, spec.device, name_of(spec.precision));
}

auto how_it_reads(const TextSettings& text) -> std::string {
  std::string line = std::format("up to {} tokens", text.max_length);
  if (!text.embedding) return line;
  if (text.embedding->pooling) line += std::format(", {} pooling", name_of(*text.embedding->pooling));
  return text.embedding->normalize ? line + ", normalised" : line;
}

}  // namespace

auto summarize(const ModelVersion& model, const Aliases& aliases) -> std::string {
  const ModelSpec& spec = model.spec;
  const Signature& signature = model.default_signature();
  std::size_t width = 0;
  for (const auto* tensors : {&signature.inputs, &signature.outputs}) {
    for (const TensorSpec& tensor : *tensors) width = std::max(width, printable(tensor.name).size());
  }

  std::string version = std::to_string(spec.version);
  for (const auto& [alias, number] : aliases) {
    if (number == spec.version) version += " or " + alias;
  }
  std::string text = std::format("{}, version {}: {}\n", printable(spec.name), version, how_it_runs(spec));
  const auto add_line = [&](std::string_view kind, const TensorSpec& tensor) {
    std::format_to(std::back_inserter(text), "  {:8}  {:{}}  {}{}\n", kind, printable(tensor.name), width,
                   describe(tensor), notes_on(tensor));
  };
  for (const TensorSpec& input : signature.inputs) add_line("input", input);
  for (const TensorSpec& output : signature.outputs) add_line("output", output);
  if (spec.text) text += std::format("  text      {}\n", how_it_reads(*spec.text));
  if (spec.file.format == Format::servable_config) {
    const std::ranges::subrange named{model.servables.upper_bound(""), model.servables.end()};
    text += std::format("  methods   {}\n", quote_all(std::views::keys(named)));
  }
  return text + std::format("  batching  {}: {}\n", model.batching.on ? "on" : "off", model.batching.reason);
}

}  // namespace portico::cli
