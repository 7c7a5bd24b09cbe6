#include "pipeline/loader.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <set>
#include <utility>
#include <vector>

#include "base/text.h"
#include "pipeline/entrance.h"
#include "pipeline/for_each.h"
#include "pipeline/graph_run.h"
#include "pipeline/targets.h"
#include "pipeline/wiring.h"
#include "serving/callee_grant.h"
#include "serving/meter.h"

namespace portico {
namespace {

using MadeStage = Result<std::shared_ptr<Stage>>;

/// Of a queue, the share that one step's items may fill beyond one for each request.
constexpr std::size_t queue_shares = 4;

/// The models through which `caller` reaches `name`, ending with that one. Empty if it does not.
auto route_to(const std::string& name, const ModelSpec& caller, const Catalog& catalog,
              std::set<const ModelVersion*>& seen) -> std::vector<std::string> {
  for (const ModelReference& callee : models_called_by(caller)) {
    if (callee.name == name) return {name};
    const auto model = catalog.find(callee.name, callee.version);
    if (!model || !seen.insert(model->get()).second) continue;
    if (auto route = route_to(name, (*model)->spec, catalog, seen); !route.empty()) {
      route.insert(route.begin(), callee.name);
      return route;
    }
  }
  return {};
}

auto check_no_cycle(const ModelSpec& spec, const Catalog& catalog) -> Result<void> {
  std::set<const ModelVersion*> seen;
  std::string calls;
  for (const std::string& name : route_to(spec.name, spec, catalog, seen)) calls += " calls " + quote(name);
  if (calls.empty()) return {};
  return invalid("the pipelines form a cycle: {}{}", quote(spec.name), calls);
}

/// Makes the stages of one version, whose graphs share their parts.
class Builder {
 public:
  Builder(ModelSpec& spec, const PipelineServices& services) : spec_{spec}, services_{services} {}

  auto parts() const -> const std::vector<ModelHandle>& { return parts_; }

  auto make_graph(const PipelineSpec& pipeline, const DeclaredInterface& declared, SkippedOutput skipped) -> MadeStage {
    for (const PartSpec& part : pipeline.other_parts) PORTICO_TRY(load(part));
    return wire(pipeline, declared, skipped, [this](const StepSpec& step) { return make_stage(step); })
        .transform(make_graph_stage);
  }

 private:
  auto make_stage(const StepSpec& step) -> MadeStage {
    const std::size_t outer_room = std::exchange(queue_room_, services_.resources.queues.max_queue);
    PORTICO_ASSIGN(auto target, std::visit([&](const auto& kind) { return make_target(kind, step); }, step.target));
    ItemRules rules{.form = step.item_form, .count = step.item_count, .spare_calls = queue_room_ / queue_shares};
    queue_room_ = std::min(queue_room_, outer_room);

    for (const Feed& feed : step.inputs) {
      if (!feed.each) continue;
      PORTICO_ASSIGN(const std::size_t port, find_input(target->signature(), feed.port));
      rules.lists.push_back(target->signature().inputs[port].name);
    }
    if (rules.lists.empty()) return target;
    return make_for_each(std::move(target), std::move(rules), services_.resources.budget);
  }

  auto make_target(const ModelReference& reference, const StepSpec& step) -> MadeStage {
    const auto model = services_.catalog.find(reference.name, reference.version, grant_for_callee(reference.name));
    if (!model) return Failure{why_not_serving(reference, model.error())};
    mind_queue_of(**model);
    return make_catalog_target(services_.catalog, reference, **model, step.signature);
  }

  auto make_target(const PartSpec& part, const StepSpec& step) -> MadeStage {
    PORTICO_ASSIGN(ModelHandle model, load(part));
    mind_queue_of(*model);
    return make_part_target(std::move(model), step.signature);
  }

  auto make_target(const StepSettings& built_in, const StepSpec& /*step*/) const -> MadeStage {
    return make_built_in_target(built_in, spec_.queue, services_.resources);
  }

  auto make_target(const SharedPipeline& group, const StepSpec& /*step*/) -> MadeStage {
    return make_graph(*group.spec, {}, SkippedOutput::omitted);
  }

  /// A pipeline is as unsupported as a model that it calls, and so does not block readiness either.
  auto why_not_serving(const ModelReference& reference, const Error& error) const -> Error {
    const auto problem = services_.catalog.status_of(reference.name).and_then(&ModelStatus::problem);
    const bool is_unsupported = problem && problem->code == Errc::unsupported;
    return {is_unsupported ? Errc::unsupported : Errc::invalid_argument, error.message};
  }

  void mind_queue_of(const ModelVersion& model) {
    const std::size_t limit = model.spec.queue.rule_for(model.spec.queue.default_priority).max_size;
    if (limit > 0) queue_room_ = std::min(queue_room_, limit);
  }

  auto load(const PartSpec& part) -> Result<ModelHandle> {
    for (const auto [known, model] : std::views::zip(part_specs_, parts_)) {
      if (*known == part) return model;
    }
    ModelSpec spec = part.model;
    if (spec.name.empty()) spec.name = std::format("{}/{}", spec_.name, spec.file.path.filename().native());
    spec.version = spec_.version;
    PORTICO_ASSIGN(ModelHandle model, services_.load_part(std::move(spec)));
    for (const std::string& note : model->spec.notes) {
      spec_.notes.push_back(std::format("{}: {}", quote(model->spec.name), note));
    }
    part_specs_.push_back(&part);
    return parts_.emplace_back(std::move(model));
  }

  ModelSpec& spec_;
  const PipelineServices& services_;
  std::vector<const PartSpec*> part_specs_;
  std::vector<ModelHandle> parts_;
  std::size_t queue_room_ = 0;  // The shortest queue that the step being made calls into.
};

}  // namespace

auto load_pipeline(ModelSpec spec, const PipelineServices& services) -> Result<ModelHandle> {
  if (spec.pipelines.empty()) return invalid("{} describes no pipeline", quote(spec.file.path.native()));
  PORTICO_TRY(check_no_cycle(spec, services.catalog));

  Builder builder{spec, services};
  ModelVersion version{.batching = {false, "each step's model batches for itself"}};
  for (const auto& [name, pipeline] : spec.pipelines) {
    const auto add_entrance = [&](std::shared_ptr<Stage> graph) {
      return make_entrance(std::move(graph), builder.parts(), spec, services.resources);
    };
    auto entrance = builder.make_graph(*pipeline.spec, spec.declared, SkippedOutput::empty).and_then(add_entrance);
    if (!entrance) return Failure{name.empty() ? entrance.error() : entrance.error().within(quote(name))};
    if (version.servables.empty()) version.row_axis = entrance->row_axis;
    version.servables.emplace(name, std::move(entrance->first_stage));
  }
  spec.engine = name_of(Format::pipeline);
  version.spec = std::move(spec);
  version.meter = std::make_shared<Meter>(version.row_axis == RowAxis::present);
  return std::make_shared<const ModelVersion>(std::move(version));
}

}  // namespace portico
