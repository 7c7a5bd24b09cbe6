#include "serving/loader.h"

#include <algorithm>
#include <format>
#include <functional>
#include <new>
#include <ranges>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "serving/front.h"
#include "serving/meter.h"
#include "serving/samples.h"
#include "serving/scheduler.h"
#include "serving/spreading.h"
#include "serving/text_loader.h"
#include "serving/text_names.h"
#include "serving/trial.h"
#include "serving/warm_up.h"

namespace portico {
namespace {

using Mode = BatchingSpec::Mode;

constexpr const char* rows_mixed = "rows affected each other in a trial batch";

struct CoreShare {
  unsigned replicas;
  unsigned threads;
  bool is_borrowed = false;  ///< From workers that are idle.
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

auto decide_batching(const ModelSpec& spec, const GraphFacts& facts, const Signature& allowed, Trials& trials)
    -> BatchingStatus {
  const Mode mode = spec.batching.mode;
  const bool may_try = !compiles_each_shape(spec.edits);
  if (mode == Mode::off) return {false, "the settings turn it off"};
  if (mode == Mode::automatic) {
    if (!may_try) return {false, "each size of batch would be compiled anew"};
    if (!facts.independent_rows) return {false, facts.independent_rows.error().message};
    if (2 * sample_size(allowed, 1) > large_row_limits.bytes) return {false, "its inputs are too large to gain by it"};
    if (trials.has_large_rows()) {
      return {true, "the graph keeps rows apart; it ends if its first batches prove no quicker",
              std::make_shared<std::atomic<const char*>>()};
    }
    if (!trials.batching_pays()) return {false, "a trial batch was no quicker than its rows one by one"};
  }
  if (may_try && trials.compare_rows() == RowComparison::different) return {false, rows_mixed};
  return {true, mode == Mode::declared ? "the settings declare rows independent" : "the graph keeps rows apart"};
}

/// Callers wait while it runs, so its batch is the smallest there is.
auto object_to_rows(Runner& runner, const Signature& allowed) -> const char* {
  constexpr const char* could_not_run = "a trial batch could not run";
  try {
    constexpr std::int64_t trial_rows = 2;
    const RowComparison rows = Trials{runner, allowed, trial_rows}.compare_rows();
    if (rows == RowComparison::alike) return nullptr;
    return rows == RowComparison::different ? rows_mixed : could_not_run;
  } catch (const std::bad_alloc&) {
    return could_not_run;
  }
}

void put_on_probation(SchedulePolicy& policy, const BatchingStatus& status, const ModelSpec& spec, Runner& runner,
                      const Signature& allowed) {
  policy.queue.batch = {std::min(policy.queue.batch.rows, large_row_limits.rows), large_row_limits.bytes};
  policy.queue.splits_among_workers = true;
  const auto on_veto = [veto = status.veto, name = spec.name, version = spec.version](const char* reason) {
    *veto = reason;
    log::info("model {} version {} stops batching: {}", quote(name), version, reason);
  };
  policy.probation = {[&runner, allowed] { return object_to_rows(runner, allowed); }, on_veto};
}

/// Loads one signature of a model, with a given share of the cores.
using LoadNetwork = std::function<Result<std::unique_ptr<Network>>(CoreShare)>;

auto network_loader(const ModelSpec& spec, std::string signature, Engine& engine) -> LoadNetwork {
  return [&spec, &engine, signature = std::move(signature)](CoreShare share) {
    return engine.load(spec.file, {.device = spec.device,
                                   .precision = spec.precision,
                                   .concurrency = share.replicas,
                                   .threads = share.threads,
                                   .has_cores_to_itself = share.is_borrowed,
                                   .edits = spec.edits,
                                   .properties = spec.engine_properties,
                                   .signature = signature});
  };
}

/// An engine's own properties may set its threads too.
auto leaves_cores_to_us(const ModelSpec& spec) -> bool {
  return is_on_cpu(spec) && !spec.replicas && !spec.threads && spec.engine_properties.empty();
}

/// A model that gets no second copy still serves, so that is only noted.
void add_spread_copy(Runner& runner, const LoadNetwork& load, const Front& front, ModelSpec& spec,
                     const ServingResources& resources) {
  const auto load_copy = [&](unsigned threads) -> Result<std::unique_ptr<Runner>> {
    PORTICO_ASSIGN(auto network, load({.replicas = 1, .threads = threads, .is_borrowed = true}));
    auto copy = std::make_unique<Runner>(std::move(network));
    PORTICO_TRY(run_warm_ups(spec.warm_ups, *copy, front.view, front.adaptation, resources));
    Trials{*copy, front.view.model}.warm_up_if_cold();
    return copy;
  };
  if (const auto spread = spread_lone_runs(runner, *resources.idle_cores, load_copy); !spread) {
    spec.notes.push_back(
        std::format("a lone request runs on one core, since {}; 'threads' gives each more", spread.error().message));
  }
}

/// One signature, ready for requests.
struct Served {
  std::shared_ptr<Stage> first_stage;
  BatchingStatus batching;
  RowAxis row_axis;
  TensorService service;
};

auto serve(const LoadNetwork& load, ModelSpec& spec, CoreShare share, const ServingResources& resources)
    -> Result<Served> {
  const unsigned replicas = share.replicas;
  PORTICO_ASSIGN(auto network, load(share));
  spec.notes.append_range(network->notes());
  PORTICO_ASSIGN(const Front front, plan_front(spec, network->signature()));
  const auto& [row_axis, view, adaptation] = front;

  auto runner = std::make_shared<Runner>(std::move(network));
  PORTICO_ASSIGN(const auto warm_up_notes, run_warm_ups(spec.warm_ups, *runner, view, adaptation, resources));
  spec.notes.append_range(warm_up_notes);

  const GraphFacts& facts = runner->network().facts();
  Trials trials{*runner, view.model};
  BatchingStatus batching = decide_batching(spec, facts, view.model, trials);
  SchedulePolicy policy{.queue = {.order = spec.queue}, .loops_take_turns = spec.replicas || spec.threads};
  if (batching.on) {
    policy.queue.batch = limits_of_batches(spec, view.model);
    policy.queue.delay = {spec.batching.max_delay, spec.batching.preferred_rows};
  }
  if (batching.is_on_probation()) put_on_probation(policy, batching, spec, *runner, view.model);
  if (!compiles_each_shape(spec.edits)) {
    const bool batches_wait = policy.queue.delay.longest > Duration::zero();
    if (facts.predictable_cost && !batches_wait) policy.quick_shapes = trials.measure_quick_shapes();
    if (spec.warm_ups.empty()) trials.warm_up_if_cold();
    // A second copy would draw the same numbers as the first.
    const bool may_spread =
        resources.idle_cores != nullptr && replicas > 1 && leaves_cores_to_us(spec) && !facts.draws_random;
    // A model may have warm-ups because zeros do it harm.
    if (may_spread && policy.quick_shapes.empty() && (spec.warm_ups.empty() ? trials.is_slow() : is_large(facts))) {
      add_spread_copy(*runner, load, front, spec, resources);
    }
  }

  // By default a replica is made when first needed, since most models never keep every core busy.
  for (unsigned made = 1; spec.replicas && made < replicas; ++made) {
    PORTICO_TRY(runner->add_replica());
    PORTICO_TRY(run_warm_ups(spec.warm_ups, *runner, view, adaptation, resources));
  }

  TensorService service{runner, adaptation.signature, policy.queue, replicas, is_on_cpu(spec)};
  if (policy.probation) service.queue.batch = {};  // Text has a queue of its own, which no probation watches.
  QueueResources for_replicas = resources.queues;
  for_replicas.concurrency = replicas;
  auto scheduler = std::make_shared<Scheduler>(std::move(runner), std::move(policy), for_replicas);
  return Served{make_front(std::move(scheduler), front, spec.queue, resources), std::move(batching), row_axis,
                std::move(service)};
}

/// What the settings say of tensors and their rows was written for the default signature.
auto for_another_signature(const ModelSpec& spec) -> ModelSpec {
  ModelSpec other{.name = spec.name,
                  .version = spec.version,
                  .file = spec.file,
                  .device = spec.device,
                  .precision = spec.precision,
                  .batching = spec.batching,
                  .queue = spec.queue,
                  .replicas = spec.replicas,
                  .threads = spec.threads,
                  .engine_properties = spec.engine_properties};
  if (other.batching.mode == Mode::declared) other.batching.mode = Mode::automatic;
  return other;
}

/// A signature that cannot be served is only noted. `network` is the default's.
void add_other_signatures(ModelVersion& model, const Network& network, Engine& engine, CoreShare share,
                          const ServingResources& resources) {
  for (const auto& [name, original] : network.other_signatures()) {
    if (original && model.servables.contains(*original)) {
      model.servables.emplace(name, model.servables.at(*original));
      continue;
    }
    ModelSpec spec = for_another_signature(model.spec);
    const auto served = serve(network_loader(spec, name, engine), spec, share, resources);
    if (served) {
      model.servables.emplace(name, served->first_stage);
    } else {
      model.spec.notes.push_back(std::format("signature {} is not served: {}", quote(name), served.error().message));
    }
  }
}

/// Text takes the default signature's place.
void add_text_signatures(ModelVersion& model, TextService text) {
  model.servables.emplace(text_names::tensors_signature,
                          std::exchange(model.servables.at(""), std::move(text.strings)));
  model.servables.emplace(text_names::token_ids_signature, std::move(text.token_ids));
  model.spec.notes.append_range(text.notes);
}

}  // namespace

auto is_on_cpu(const ModelSpec& spec) -> bool { return spec.device == "cpu" || spec.device == "CPU"; }

auto load_model(ModelSpec spec, Engine& engine, const ServingResources& resources, const LoadTokenizer& load_tokenizer)
    -> Result<ModelHandle> {
  const unsigned cores = resources.queues.concurrency;
  const CoreShare share = share_cores(spec, cores);
  if (spec.replicas > share.replicas || spec.threads > share.threads) {
    spec.notes.push_back(
        std::format("the settings ask for more cores than the server's {}, so runs at once are limited to {} and "
                    "threads each to {}",
                    cores, share.replicas, share.threads));
  }
  spec.engine = engine.name();
  // A configuration that lists the model's tensors means to hide all others.
  const bool shows_all = spec.declared.inputs.empty() && spec.declared.outputs.empty();
  std::optional<TextSettings> text = std::exchange(spec.text, std::nullopt);
  PORTICO_ASSIGN(Served served, serve(network_loader(spec, "", engine), spec, share, resources));
  if (text) served.row_axis = RowAxis::present;

  auto model =
      std::make_shared<ModelVersion>(ModelVersion{.spec = std::move(spec),
                                                  .batching = std::move(served.batching),
                                                  .row_axis = served.row_axis,
                                                  .servables = {{"", std::move(served.first_stage)}},
                                                  .meter = std::make_shared<Meter>(served.row_axis == RowAxis::present),
                                                  .replicas = share.replicas});
  if (text) {
    PORTICO_ASSIGN(TextService service, serve_text(*text, served.service, load_tokenizer, resources));
    add_text_signatures(*model, std::move(service));
    model->spec.text = std::move(text);
  }
  if (shows_all) add_other_signatures(*model, served.service.runner->network(), engine, share, resources);
  return model;
}

}  // namespace portico
