#include "serving/loader.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <utility>

#include "serving/front.h"
#include "serving/meter.h"
#include "serving/scheduler.h"
#include "serving/trial.h"
#include "serving/warm_up.h"

namespace portico {
namespace {

using Mode = BatchingSpec::Mode;

// Batching that nobody asked for saves a run's fixed cost, which is worth only a little copying.
constexpr std::size_t largest_automatic_batch = 512UZ << 10;
constexpr std::size_t largest_declared_batch = 256UZ << 20;

struct CoreShare {
  unsigned replicas;
  unsigned threads;
};

/// Replicas times threads never exceeds the cores.
auto share_cores(const ModelSpec& spec, unsigned cores) -> CoreShare {
  const unsigned threads = std::clamp(spec.threads.value_or(spec.replicas ? cores : 1), 1U, cores);
  const unsigned replicas = std::clamp(spec.replicas.value_or(cores / threads), 1U, cores);
  return {replicas, std::min(threads, cores / replicas)};
}

/// Then every made-up shape would cost a compilation, and a place among those kept.
auto compiles_each_shape(const GraphEdits& edits) -> bool {
  return edits.auto_batch_size || std::ranges::any_of(std::views::values(edits.ports), &PortEdits::auto_shape);
}

auto decide_batching(const ModelSpec& spec, const GraphFacts& facts, Trials& trials) -> BatchingStatus {
  const Mode mode = spec.batching.mode;
  const bool may_try = !compiles_each_shape(spec.edits);
  if (mode == Mode::off) return {false, "the settings turn it off"};
  if (mode == Mode::automatic) {
    if (!may_try) return {false, "each size of batch would be compiled anew"};
    if (!facts.independent_rows) return {false, facts.independent_rows.error().message};
    if (trials.has_large_rows()) return {false, "its inputs are too large to gain by it"};
    if (!trials.batching_pays()) return {false, "a trial batch was no quicker than its rows one by one"};
  }
  if (may_try && trials.rows_affect_each_other()) return {false, "rows affected each other in a trial batch"};
  return {true, mode == Mode::declared ? "the settings declare rows independent" : "the graph keeps rows apart"};
}

auto batch_limits(const ModelSpec& spec, const Signature& allowed) -> BatchLimits {
  std::int64_t rows = std::min(static_cast<std::int64_t>(spec.batching.max_rows), most_rows(allowed));
  if (spec.declared.max_rows > 0) rows = std::min(rows, spec.declared.max_rows);
  return {rows, spec.batching.mode == Mode::declared ? largest_declared_batch : largest_automatic_batch};
}

}  // namespace

auto load_model(ModelSpec spec, Engine& engine, const ServingResources& resources) -> Result<ModelHandle> {
  const unsigned cores = resources.queues.concurrency;
  const auto [replicas, threads] = share_cores(spec, cores);
  if (spec.replicas > replicas || spec.threads > threads) {
    spec.notes.push_back(
        std::format("the settings ask for more cores than the server's {}, so runs at once are limited to {} and "
                    "threads each to {}",
                    cores, replicas, threads));
  }
  PORTICO_ASSIGN(auto network, engine.load(spec.file, {.device = spec.device,
                                                       .precision = spec.precision,
                                                       .concurrency = replicas,
                                                       .threads = threads,
                                                       .edits = spec.edits,
                                                       .properties = spec.engine_properties}));
  spec.engine = engine.name();
  spec.notes.append_range(network->notes());
  PORTICO_ASSIGN(const Front front, plan_front(spec, network->signature()));
  const auto& [row_axis, view, adaptation] = front;

  auto runner = std::make_shared<Runner>(std::move(network));
  PORTICO_ASSIGN(const auto warm_up_notes, run_warm_ups(spec.warm_ups, *runner, view, adaptation, resources));
  spec.notes.append_range(warm_up_notes);

  const GraphFacts& facts = runner->network().facts();
  Trials trials{*runner, view.model};
  BatchingStatus batching = decide_batching(spec, facts, trials);
  SchedulePolicy policy{.queue = {.order = spec.queue}, .loops_take_turns = spec.replicas || spec.threads};
  if (batching.on) {
    policy.queue.batch = batch_limits(spec, view.model);
    policy.queue.delay = {spec.batching.max_delay, spec.batching.preferred_rows};
  }
  if (!compiles_each_shape(spec.edits)) {
    const bool batches_wait = policy.queue.delay.longest > Duration::zero();
    if (facts.predictable_cost && !batches_wait) policy.quick_shapes = trials.measure_quick_shapes();
    if (spec.warm_ups.empty()) trials.warm_up_if_cold();
  }

  // By default a replica is made when first needed, since most models never keep every core busy.
  for (unsigned made = 1; spec.replicas && made < replicas; ++made) {
    PORTICO_TRY(runner->add_replica());
    PORTICO_TRY(run_warm_ups(spec.warm_ups, *runner, view, adaptation, resources));
  }

  QueueResources for_replicas = resources.queues;
  for_replicas.concurrency = replicas;
  auto scheduler = std::make_shared<Scheduler>(std::move(runner), std::move(policy), for_replicas);
  auto first_stage = make_front(std::move(scheduler), front, spec.queue, resources);
  auto meter = std::make_shared<Meter>(row_axis == RowAxis::present);
  return std::make_shared<const ModelVersion>(ModelVersion{.spec = std::move(spec),
                                                           .batching = std::move(batching),
                                                           .row_axis = row_axis,
                                                           .servables = {{"", std::move(first_stage)}},
                                                           .meter = std::move(meter)});
}

}  // namespace portico
