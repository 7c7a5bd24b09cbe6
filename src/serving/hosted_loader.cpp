#include "serving/hosted_loader.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <utility>
#include <vector>

#include "base/text.h"
#include "serving/completion.h"
#include "serving/front.h"
#include "serving/hosted_queue.h"
#include "serving/meter.h"
#include "serving/warm_up.h"

namespace portico {
namespace {

using Instances = std::vector<std::unique_ptr<Instance>>;
using Mode = BatchingSpec::Mode;

/// What a model's signatures share.
struct Crew {
  Instances instances;
  std::shared_ptr<HostedQueue> queue;
  bool checks_readiness;
};

/// Tells the first failure, if any, once all who hold it have let go.
class Verdict {
 public:
  explicit Verdict(ModelCaller::Done done) : done_{std::move(done)} {}
  Verdict(Verdict&&) = delete;
  ~Verdict() { done_(std::move(outcome_)); }

  void add(Result<void> outcome) {
    const std::scoped_lock lock{mutex_};
    if (outcome_) outcome_ = std::move(outcome);
  }

 private:
  ModelCaller::Done done_;
  std::mutex mutex_;
  Result<void> outcome_;
};

class FirstStage final : public Stage {
 public:
  FirstStage(std::shared_ptr<const Crew> crew, std::shared_ptr<Stage> front)
      : crew_{std::move(crew)}, front_{std::move(front)} {}

  auto signature() const -> const Signature& override { return front_->signature(); }
  void accept(Job&& job) override { front_->accept(std::move(job)); }
  auto check_room() -> Result<void> override { return front_->check_room(); }

  void check_ready(ModelCaller::Done done) override {
    const auto verdict = std::make_shared<Verdict>(std::move(done));
    verdict->add(crew_->queue->check_open());
    if (!crew_->checks_readiness) return;
    for (const auto& instance : crew_->instances) {
      instance->check_ready([verdict](Result<void> outcome) { verdict->add(std::move(outcome)); });
    }
  }

 private:
  std::shared_ptr<const Crew> crew_;
  std::shared_ptr<Stage> front_;
};

/// Nothing here can change a graph. A shape is only a promise about requests.
auto check_edits(const ModelSpec& spec, std::string_view engine) -> Result<void> {
  GraphEdits others = spec.edits;
  others.library_names = others.auto_batch_size = false;
  std::erase_if(others.ports, [](const auto& port) {
    return port.second == PortEdits{.shape = port.second.shape, .auto_shape = port.second.auto_shape};
  });
  if (others != GraphEdits{}) {
    return invalid("the engine {} cannot rename or convert a model's tensors, or change its batch size; remove that",
                   engine);
  }
  if (spec.precision == Precision::fp32) return {};
  return invalid("the engine {} runs a model in its own precision; remove the setting {}", engine,
                 name_of(spec.precision));
}

auto narrow_inputs(const GraphEdits& edits, std::vector<TensorSpec>& inputs) -> Result<void> {
  for (const auto& [name, port] : edits.ports) {
    if (!port.shape) continue;
    const auto position = name.empty() && inputs.size() == 1 ? std::optional{0UZ} : index_of(inputs, name);
    if (!position) {
      return invalid("the settings give a shape to {}, but the inputs are {}", quote(name),
                     quote_all(inputs, &TensorSpec::name));
    }
    TensorSpec& input = inputs[*position];
    TensorSpec narrowed = input;
    narrowed.set_ranges(*port.shape);
    const auto fits = [](std::int64_t own, std::int64_t given) { return own == any_size || own == given; };
    if (input.shape && !std::ranges::equal(*input.shape, *narrowed.shape, fits)) {
      return invalid("the settings give input {} the shape {}, but the model takes only {}", quote(input.name),
                     describe_shape(narrowed), describe_shape(input));
    }
    input = std::move(narrowed);
  }
  return {};
}

void declare_the_rest(std::vector<DeclaredTensor>& declared, std::span<const TensorSpec> native) {
  for (const TensorSpec& tensor : native) {
    auto own = std::ranges::find(declared, tensor.name, &DeclaredTensor::name);
    if (own == declared.end()) own = declared.insert(own, {.name = tensor.name});
    own->optional = tensor.optional;
  }
}

/// For a model that has completed its own settings.
void adopt_settings(const HostedFacts& facts, ModelSpec& spec) {
  const Signature& native = facts.signatures.at("");
  DeclaredInterface& declared = spec.declared;
  if (declared.max_rows == 0 && *facts.max_rows > 0) {
    declared.completion = {.rows = Completion::Rows::if_free};
    complete_interface(spec, native);  // Gives rows to the shapes that were written without.
  }
  const bool batches_follow_rows = std::cmp_equal(spec.batching.max_rows, declared.max_rows);
  declared.max_rows = *facts.max_rows;
  declared.completion = {.rows = Completion::Rows::no};
  declare_the_rest(declared.inputs, native.inputs);
  declare_the_rest(declared.outputs, native.outputs);
  if (facts.independent_rows && (spec.batching.mode == Mode::automatic || batches_follow_rows)) {
    spec.batching.mode = Mode::declared;
    spec.batching.max_rows = static_cast<std::size_t>(*facts.max_rows);
  }
}

auto decide_batching(const BatchingSpec& spec, const HostedFacts& facts) -> BatchingStatus {
  if (spec.mode == Mode::off) return {false, "the settings turn it off"};
  if (facts.takes_any_calls_together) return {true, "it takes waiting requests as a list"};
  if (facts.max_rows == 0) return {false, "its settings give it no axis of rows"};
  if (spec.mode == Mode::declared) return {true, "the settings declare rows independent"};
  if (facts.independent_rows) return {true, "the model keeps rows apart"};
  return {false, facts.independent_rows.error().message};
}

auto queue_policy(const ModelSpec& spec, const HostedFacts& facts, const Signature& allowed) -> QueuePolicy {
  QueuePolicy policy{.order = spec.queue};
  if (!decide_batching(spec.batching, facts).on) return policy;
  if (facts.takes_any_calls_together) {
    policy.batch = limits_of_batches(spec, {});
    policy.batch.counts_requests = true;
  } else {
    policy.batch = limits_of_batches(spec, allowed);
    policy.delay = {spec.batching.max_delay, spec.batching.preferred_rows};
  }
  return policy;
}

class Loader {
 public:
  Loader(ModelSpec spec, const ServingResources& resources, const Neighbours& neighbours)
      : spec_{std::move(spec)}, resources_{resources}, neighbours_{neighbours} {}

  auto load(HostedEngine& engine) && -> Result<ModelHandle> {
    PORTICO_TRY(check_edits(spec_, engine.name()));
    spec_.engine = engine.name();
    PORTICO_TRY(start_instances(engine));
    spec_.notes.append_range(facts_.notes);
    PORTICO_TRY(narrow_inputs(spec_.edits, facts_.signatures.at("").inputs));
    if (facts_.max_rows) adopt_settings(facts_, spec_);
    PORTICO_ASSIGN(const Front front, plan_front(spec_, facts_.signatures.at("")));
    PORTICO_TRY(warm_up(front));

    const auto queue = make_queue({.instances = static_cast<unsigned>(instances_.size()),
                                   .policy = queue_policy(spec_, facts_, front.view.model)});
    for (const auto& instance : instances_) instance->serve(queue);
    const auto crew = std::make_shared<const Crew>(std::move(instances_), queue, facts_.checks_readiness);

    ModelVersion model{.batching = decide_batching(spec_.batching, facts_),
                       .row_axis = front.row_axis,
                       .meter = std::make_shared<Meter>(front.row_axis == RowAxis::present),
                       .replicas = std::max(spec_.replicas.value_or(1), 1U)};
    for (const auto& [name, signature] : facts_.signatures) {
      ModelSpec bare;  // The settings concern the default signature.
      PORTICO_ASSIGN(Front own, name.empty() ? Result<Front>{front} : plan_front(bare, signature));
      model.servables[name] = std::make_shared<FirstStage>(
          crew, make_front(queue->entrance(name), std::move(own), spec_.queue, resources_));
    }
    model.spec = std::move(spec_);
    return std::make_shared<const ModelVersion>(std::move(model));
  }

 private:
  auto start_instances(HostedEngine& engine) -> Result<void> {
    HostOptions options = host_options(spec_, resources_);
    options.models = neighbours_.models;
    for (; options.instance < std::max(spec_.replicas.value_or(1), 1U); ++options.instance) {
      PORTICO_ASSIGN(instances_.emplace_back(), engine.start(spec_.file, options));
    }
    for (const auto& instance : instances_) {
      PORTICO_ASSIGN(HostedFacts facts, instance->await_facts());
      if (facts_.signatures.empty()) {
        facts_ = std::move(facts);
      } else if (!have_same_tensors(facts, facts_)) {
        return invalid("its instances disagree about its inputs and outputs");
      }
    }
    return {};
  }

  /// Each instance gets a queue of its own for this, so that none is passed over.
  auto warm_up(const Front& front) -> Result<void> {
    if (spec_.warm_ups.empty()) return {};
    std::vector<std::string> notes;
    for (const auto& instance : instances_) {
      const auto queue = make_queue({.is_warm_up = true});
      instance->serve(queue);
      PORTICO_ASSIGN(notes, run_warm_ups(spec_.warm_ups, queue->entrance(""), front.view, front.adaptation, resources_,
                                         Clock::now() + HostOptions{}.longest_load));
    }
    spec_.notes.append_range(notes);
    return {};
  }

  auto make_queue(HostedQueue::Setup setup) const -> std::shared_ptr<HostedQueue> {
    setup.model = spec_.name;
    setup.signatures = facts_.signatures;
    return std::make_shared<HostedQueue>(std::move(setup), resources_.queues, neighbours_.waits);
  }

  ModelSpec spec_;
  const ServingResources& resources_;
  const Neighbours& neighbours_;
  Instances instances_;
  HostedFacts facts_;
};

}  // namespace

auto host_options(const ModelSpec& spec, const ServingResources& resources) -> HostOptions {
  const unsigned share = resources.queues.concurrency / std::max(spec.replicas.value_or(1), 1U);
  return {.name = spec.name,
          .version = spec.version,
          .interpreter = spec.python,
          .device = spec.device,
          .threads = std::max(spec.threads.value_or(share), 1U),
          .properties = spec.engine_properties,
          .most_open_calls = resources.queues.max_queue,
          .largest_message = resources.budget.capacity(),
          .give_up = resources.queues.stopping};
}

auto load_hosted(ModelSpec spec, HostedEngine& engine, const ServingResources& resources, const Neighbours& neighbours)
    -> Result<ModelHandle> {
  return Loader{std::move(spec), resources, neighbours}.load(engine);
}

}  // namespace portico
