#include "server/servable_loader.h"

#include <algorithm>
#include <utility>

#include "repository/mindspore/servable.h"
#include "serving/hosted_loader.h"
#include "serving/instance_view.h"
#include "serving/part_caller.h"

namespace portico {
namespace {

using mindspore::DeclaredModel;

auto load_declared(const DeclaredModel& declared, Engines& engines, const PipelineServices& services)
    -> Result<ModelHandle> {
  PORTICO_ASSIGN(ModelHandle model, services.load_part(declared.spec));
  const bool is_hosted = engines.python().reads(declared.spec.file.format);
  const unsigned replicas = declared.spec.replicas.value_or(is_hosted ? 1 : services.resources.queues.concurrency);
  return view_by_instance(std::move(model), declared.form, replicas, services.resources);
}

}  // namespace

auto load_servable(const ModelSpec& spec, Engines& engines, const PipelineServices& services) -> Result<ModelHandle> {
  PORTICO_ASSIGN(const std::string description,
                 engines.python().describe(spec.file, host_options(spec, services.resources)));
  PORTICO_ASSIGN(mindspore::ServablePlan plan, mindspore::plan_servable(spec, description));

  Parts models;
  for (const DeclaredModel& declared : plan.models) {
    auto model = load_declared(declared, engines, services);
    if (!model) return Failure{about_model(declared.key, model.error())};
    models.emplace(declared.key, *std::move(model));
  }

  const auto load_part = [&](ModelSpec part) -> Result<ModelHandle> {
    if (part.file == spec.file) return engines.load(std::move(part), services.resources, make_part_caller(models));
    const auto is_it = [&](const DeclaredModel& declared) { return declared.spec.name == part.name; };
    return models.at(std::ranges::find_if(plan.models, is_it)->key);
  };
  return load_pipeline(std::move(plan.spec), {services.catalog, services.resources, load_part});
}

}  // namespace portico
