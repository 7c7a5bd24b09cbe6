#include "repository/triton/ensemble.h"

#include <format>
#include <map>
#include <memory>
#include <ranges>
#include <set>
#include <string>
#include <utility>

#include "base/text.h"
#include "serving/pipeline_spec.h"

namespace portico::triton {
namespace {

using Step = inference::ModelEnsembling::Step;

/// An ensemble joins its steps by the names of tensors, and a pipeline by the steps that make them.
class EnsembleReader {
 public:
  EnsembleReader(const Config& config, ModelSpec& spec) : config_{config}, spec_{spec} {}

  auto read() && -> Result<PipelineSpec> {
    const auto& steps = config_.message.ensemble_scheduling().step();
    const Key list = Key{config_}["ensemble_scheduling"]["step"];
    if (steps.empty()) return list.invalid("there is none; list the models that the ensemble calls");
    if (spec_.declared.outputs.empty()) return Key{config_}["output"].invalid("there is none; list them");

    for (const DeclaredTensor& input : spec_.declared.inputs) {
      pipeline_.inputs.push_back({.name = input.name, .optional = input.optional});
      sources_[input.name] = {.port = input.name};
    }
    for (int index = 0; index < steps.size(); ++index) PORTICO_TRY(add_step(steps[index], list[index]));
    for (int index = 0; index < steps.size(); ++index) {
      for (const auto& [port, tensor] : in_order(steps[index].input_map())) {
        PORTICO_ASSIGN(const Link source, source_of(tensor, list[index]["input_map"].entry(port)));
        pipeline_.steps[index].inputs.push_back({port, {source}});
      }
    }
    for (int index = 0; const DeclaredTensor& output : spec_.declared.outputs) {
      PORTICO_ASSIGN(const Link source, source_of(output.name, Key{config_}["output"][index++]["name"]));
      pipeline_.outputs.push_back({output.name, {source}});
    }
    return std::move(pipeline_);
  }

 private:
  auto add_step(const Step& step, const Key& key) -> Result<void> {
    const std::string& model = step.model_name();
    if (model.empty()) return key["model_name"].invalid("it is missing; name the model that this step calls");
    if (step.model_version() < -1) {
      return key["model_version"].invalid("expected a version, or -1 for the latest, got {}", step.model_version());
    }
    if (!step.model_namespace().empty()) {
      spec_.notes.push_back(key["model_namespace"].has_no_effect("all models share one set of names"));
    }
    std::string name = model;
    for (std::size_t number = pipeline_.steps.size(); !names_.insert(name).second;) {
      name = std::format("{} #{}", model, ++number);
    }
    const std::string version = step.model_version() > 0 ? std::to_string(step.model_version()) : "";
    pipeline_.steps.push_back({.name = name, .target = ModelReference{model, version}});

    for (const auto& [port, tensor] : in_order(step.output_map())) {
      if (sources_.try_emplace(tensor, name, port).second) continue;
      return key["output_map"].entry(port).invalid("the tensor {} has another source already; rename one",
                                                   quote(tensor));
    }
    return {};
  }

  auto source_of(const std::string& tensor, const Key& key) const -> Result<Link> {
    if (const auto source = sources_.find(tensor); source != sources_.end()) return source->second;
    return key.invalid("the tensor {} is neither an input nor the value of an output_map; those are {}", quote(tensor),
                       quote_all(std::views::keys(sources_)));
  }

  const Config& config_;
  ModelSpec& spec_;
  PipelineSpec pipeline_{.loose_shapes = true};
  std::set<std::string> names_;
  std::map<std::string, Link> sources_;
};

}  // namespace

auto configure_ensemble(const Config& config, ModelSpec& spec) -> Result<void> {
  const Key key{config};
  if (config.message.platform() != ensemble_platform || !config.message.backend().empty()) {
    return key["platform"].invalid(R"(an ensemble needs platform: "ensemble", and no backend)");
  }
  if (config.message.ensemble_scheduling().max_inflight_requests() > 0) {
    spec.notes.push_back(key["ensemble_scheduling"]["max_inflight_requests"].has_no_effect("no step streams"));
  }
  PORTICO_ASSIGN(PipelineSpec pipeline, (EnsembleReader{config, spec}.read()));
  spec.file = {config.file, Format::pipeline};
  spec.pipelines[""] = {std::make_shared<const PipelineSpec>(std::move(pipeline))};
  return {};
}

}  // namespace portico::triton
