#include "serving/loader.h"

#include <utility>

#include "serving/scheduler.h"
#include "serving/tensor_settings.h"
#include "serving/trial.h"

namespace portico {
namespace {

using Mode = BatchingSpec::Mode;

// Batching that nobody asked for saves a run's fixed cost, which is worth only a little copying.
constexpr std::size_t largest_automatic_batch = 512UZ << 10;
constexpr std::size_t largest_declared_batch = 256UZ << 20;

auto decide_batching(Mode mode, Runner& runner) -> BatchingStatus {
  if (mode == Mode::off) return {false, "the settings turn it off"};
  if (mode == Mode::automatic) {
    if (const auto& proof = runner.network().facts().independent_rows; !proof) return {false, proof.error().message};
    if (has_large_rows(runner.network().signature())) return {false, "its inputs are too large to gain by it"};
    if (!batching_pays(runner)) return {false, "a trial batch was no quicker than its rows one by one"};
  }
  if (rows_affect_each_other(runner)) return {false, "rows affected each other in a trial batch"};
  return {true, mode == Mode::declared ? "the settings declare rows independent" : "the graph keeps rows apart"};
}

}  // namespace

auto load_model(ModelSpec spec, Engine& engine, const ServingResources& resources) -> Result<ModelHandle> {
  PORTICO_ASSIGN(auto network, engine.load(spec.file, {.device = spec.device,
                                                       .precision = spec.precision,
                                                       .concurrency = resources.queues.concurrency,
                                                       .edits = spec.edits,
                                                       .properties = spec.engine_properties}));
  spec.notes.append_range(network->notes());
  PORTICO_ASSIGN(Adaptation adaptation, plan_adaptation(spec, network->signature()));
  spec.notes.append_range(adaptation.notes);
  auto runner = std::make_shared<Runner>(std::move(network));

  SchedulePolicy policy;
  BatchingStatus batching = decide_batching(spec.batching.mode, *runner);
  if (batching.on) {
    policy.batch = {static_cast<std::int64_t>(spec.batching.max_rows),
                    spec.batching.mode == Mode::declared ? largest_declared_batch : largest_automatic_batch};
  }
  if (runner->network().facts().predictable_cost) policy.quick_shapes = measure_quick_shapes(*runner);
  auto scheduler = std::make_shared<Scheduler>(std::move(runner), std::move(policy), resources.queues);

  spec.engine = engine.name();
  return std::make_shared<const ModelVersion>(
      ModelVersion{.spec = std::move(spec),
                   .batching = std::move(batching),
                   .servables = {{"", make_adapter(std::move(scheduler), std::move(adaptation), resources)}}});
}

}  // namespace portico
