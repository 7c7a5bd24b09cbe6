#include "serving/model_report.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <variant>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "base/text.h"
#include "base/version.h"
#include "serving/pipeline_spec.h"

namespace portico {
namespace {

namespace json = boost::json;

auto array_of(const auto& items, const auto& convert) -> json::array {
  json::array list;
  for (const auto& item : items) list.emplace_back(convert(item));
  return list;
}

auto range_json(const SizeRange& range) -> json::array {
  return {range.least, range.most == SizeRange::unbounded ? json::value{} : json::value(range.most)};
}

auto tensor_json(const TensorSpec& spec) -> json::object {
  json::object tensor{{"name", as_utf8(spec.name)},
                      {"datatype", name_of(spec.type)},
                      {"shape", spec.shape ? json::array(spec.shape->begin(), spec.shape->end()) : json::value{}},
                      {"optional", spec.optional}};
  if (!spec.bounds.empty()) tensor["bounds"] = array_of(spec.bounds, range_json);
  if (spec.also_takes != Encoded::nothing) tensor["also_takes"] = name_of(spec.also_takes);
  if (!spec.labels.empty()) tensor["label_count"] = spec.labels.size();
  if (!spec.columns.empty()) tensor["columns"] = array_of(spec.columns, as_utf8);
  return tensor;
}

auto text_json(const TextSettings& settings) -> json::object {
  json::object text{{"max_length", settings.max_length}};
  if (const auto& embedding = settings.embedding) {
    if (embedding->pooling) text["pooling"] = name_of(*embedding->pooling);
    text["normalize"] = embedding->normalize;
  }
  return text;
}

/// The pipeline has loaded, so the input exists.
auto input_name(const Port& port, const PipelineSpec& pipeline) -> const std::string& {
  if (const auto* position = std::get_if<std::size_t>(&port)) return pipeline.inputs.at(*position).name;
  const auto& name = std::get<std::string>(port);
  return name.empty() ? pipeline.inputs.at(0).name : name;
}

auto link_json(const Link& link, const PipelineSpec& pipeline) -> json::object {
  if (link.step.empty()) return {{"input", as_utf8(input_name(link.port, pipeline))}};
  json::object source{{"step", as_utf8(link.step)}};
  if (const auto* position = std::get_if<std::size_t>(&link.port)) {
    source["output"] = std::to_string(*position);
  } else if (const auto& name = std::get<std::string>(link.port); !name.empty()) {
    source["output"] = as_utf8(name);
  }
  return source;
}

auto pipeline_json(const PipelineSpec& pipeline) -> json::object;

auto target_json(const ModelReference& callee) -> json::object {
  json::object target{{"model", as_utf8(callee.name)}};
  if (!callee.version.empty()) target["version"] = as_utf8(callee.version);
  return target;
}

auto target_json(const StepSettings& built_in) -> json::object {
  return {{"builtin", std::visit([]<class Step>(const Step&) { return Step::name; }, built_in)}};
}

auto target_json(const PartSpec& part) -> json::object {
  return {{"file", as_utf8(part.model.file.path.filename().native())}};
}

auto target_json(const SharedPipeline& group) -> json::object { return {{"pipeline", pipeline_json(*group.spec)}}; }

auto step_json(const StepSpec& step, const PipelineSpec& pipeline) -> json::object {
  json::object entry = std::visit([](const auto& target) { return target_json(target); }, step.target);
  entry["name"] = as_utf8(step.name);
  if (!step.signature.empty()) entry["signature"] = as_utf8(step.signature);
  json::array inputs;
  json::array each;
  for (const Feed& feed : step.inputs) {
    for (const Link& link : feed.from) (feed.each ? each : inputs).push_back(link_json(link, pipeline));
  }
  entry["inputs"] = std::move(inputs);
  if (!each.empty()) entry["each"] = std::move(each);
  if (step.when) entry[step.when->negated ? "unless" : "when"] = link_json(step.when->value, pipeline);
  return entry;
}

auto pipeline_json(const PipelineSpec& pipeline) -> json::object {
  const auto output_json = [&](const PipelineOutput& output) -> json::object {
    return {{"name", as_utf8(output.name)},
            {"from", array_of(output.from, [&](const Link& link) { return link_json(link, pipeline); })}};
  };
  return {{"inputs", array_of(pipeline.inputs, [](const PipelineInput& input) { return as_utf8(input.name); })},
          {"steps", array_of(pipeline.steps, [&](const StepSpec& step) { return step_json(step, pipeline); })},
          {"outputs", array_of(pipeline.outputs, output_json)}};
}

auto finding_json(const Finding& finding) -> json::object {
  json::object entry{
      {"name", as_utf8(finding.name)}, {"ready", finding.model != nullptr}, {"state", name_of(finding.state)}};
  if (finding.version) entry["version"] = *finding.version;
  if (finding.error) entry["error"] = as_utf8(finding.error->message);
  if (!finding.model) return entry;

  const ModelVersion& model = *finding.model;
  const ModelSpec& spec = model.spec;
  const BatchingStatus batching = model.batching.current();
  entry.insert({{"default", finding.is_default},
                {"aliases", array_of(finding.aliases, as_utf8)},
                {"file", as_utf8(spec.file.path.native())},
                {"format", name_of(spec.file.format)},
                {"engine", spec.engine},
                {"device", spec.device},
                {"precision", name_of(spec.precision)},
                {"batching", {{"on", batching.on}, {"reason", as_utf8(batching.reason)}}},
                {"inputs", array_of(model.default_signature().inputs, tensor_json)},
                {"outputs", array_of(model.default_signature().outputs, tensor_json)},
                {"notes", array_of(spec.notes, as_utf8)}});
  const std::ranges::subrange named{model.servables.upper_bound(""), model.servables.end()};
  if (!named.empty()) entry["signatures"] = array_of(std::views::keys(named), as_utf8);
  if (spec.text) entry["text"] = text_json(*spec.text);
  if (!spec.pipelines.empty()) entry["pipeline"] = pipeline_json(*spec.pipelines.begin()->second.spec);
  return entry;
}

auto aliases_of(std::int64_t version, const ModelStatus& model) -> std::vector<std::string> {
  std::vector<std::string> aliases;
  for (const auto& [alias, number] : model.aliases) {
    if (number == version) aliases.push_back(alias);
  }
  return aliases;
}

}  // namespace

auto findings_in(const ModelStatuses& statuses) -> std::vector<Finding> {
  std::vector<Finding> findings;
  for (const auto& [name, model] : statuses) {
    for (const auto& [number, version] : model.versions) {
      if (version.state != VersionState::failed) {
        findings.push_back({.name = name,
                            .version = number,
                            .state = version.state,
                            .model = version.model,
                            .aliases = aliases_of(number, model),
                            .is_default = number == model.default_version});
      }
      if (version.error) {
        const auto which = model.versions.size() > 1 ? std::optional{number} : std::nullopt;
        findings.push_back({.name = name, .version = which, .error = version.error});
      }
    }
    if (model.error) {
      findings.push_back({.name = name, .error = model.error});
    } else if (model.versions.empty()) {
      findings.push_back({.name = name, .state = VersionState::unloaded});
    }
  }
  return findings;
}

auto report_json(std::span<const Finding> findings) -> std::string {
  return json::serialize(
      json::object{{"portico_version", program_version()}, {"models", array_of(findings, finding_json)}});
}

}  // namespace portico
