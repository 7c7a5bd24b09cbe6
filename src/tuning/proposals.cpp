#include "tuning/proposals.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <absl/time/time.h>

#include "serving/loader.h"

namespace portico::tuning {
namespace {

using Proposals = Result<std::vector<Settings>>;

constexpr unsigned most_copies = 8;  // Of a model whose replicas share no memory.
constexpr std::size_t smallest_batch = 4;
constexpr std::size_t largest_batch = 256;

auto may_change_engine(const Situation& now) -> bool {
  return now.best.spec.file.format == Format::onnx && is_on_cpu(now.best.spec) && !now.options.is_engine_forced &&
         now.options.aspects.contains(Aspect::engine);
}

/// Only OpenVINO gains by fixed shapes or takes BF16, and with them it may win where it lost without.
auto move_to_openvino(const Situation& now) -> std::optional<Settings> {
  const bool is_there = now.best.spec.engine == "openvino";
  if (is_there && !now.options.is_engine_forced) return Settings{};  // A flag's choice would not be in the file.
  if (is_there || may_change_engine(now)) return Settings{{{"engine"}, "openvino"}};
  return std::nullopt;
}

auto engines(const Situation& now) -> Proposals {
  if (now.options.is_engine_forced) return invalid("other engines were not tried, since --engine chooses one");
  if (!may_change_engine(now)) return {};
  return std::vector<Settings>{Settings{{{"engine"}, now.best.spec.engine == "openvino" ? "onnxruntime" : "openvino"}}};
}

/// The sizes that were sent, for each input that leaves some of them free.
auto fixed_shapes(const Situation& now, bool fixes_rows) -> Settings {
  Settings settings;
  for (const auto& [name, tensor] : now.inputs) {
    const auto index = index_of(now.best.signature.inputs, name);
    if (!index) continue;
    const TensorSpec& input = now.best.signature.inputs[*index];
    // Pictures and text do not have the shape of the tensor that they become.
    if (tensor.type == DType::bytes || tensor.shape.empty() || !input.shape) continue;
    Shape shape = tensor.shape;
    if (!fixes_rows) shape.front() = input.shape->front();
    if (shape != *input.shape) settings.push_back({{"inputs", name, "shape"}, describe(shape)});
  }
  return settings;
}

auto shapes(const Situation& now) -> Proposals {
  const auto engine = move_to_openvino(now);
  if (!engine) return {};
  if (now.inputs.empty() ||
      std::ranges::all_of(now.inputs, [](auto& sent) { return sent.tensor.type == DType::bytes; })) {
    return invalid("fixed shapes were not tried, since the inputs were not given as numeric tensors");
  }
  std::vector<Settings> proposals;
  for (const bool fixes_rows : {false, true}) {
    const Settings fixed = fixed_shapes(now, fixes_rows);
    Settings proposal = merge(*engine, fixed);
    if (!fixed.empty() && !std::ranges::contains(proposals, proposal)) proposals.push_back(std::move(proposal));
  }
  return proposals;
}

auto precisions(const Situation& now) -> Proposals {
  if (now.best.spec.precision == Precision::bf16) return {};
  const auto engine = move_to_openvino(now);
  if (!engine) return invalid("BF16 was not tried, since it needs the engine openvino");
  return std::vector<Settings>{merge(*engine, {{{"precision"}, "bf16"}})};
}

auto shares_of_cores(const Situation& now) -> Proposals {
  const ModelSpec& spec = now.best.spec;
  const unsigned cores = now.options.cores;
  std::vector<Settings> proposals;
  if (spec.threads || spec.replicas) proposals.push_back({{{"threads"}, "auto"}, {{"replicas"}, "auto"}});
  if (cores == 1) return proposals;

  const bool shares_memory = spec.engine != "python" && is_on_cpu(spec);
  for (unsigned power = 1; power < 2 * cores; power *= 2) {
    const unsigned threads = std::min(power, cores);
    const unsigned replicas = cores / threads;
    if ((spec.threads == threads && spec.replicas == replicas) || (!shares_memory && replicas > most_copies)) continue;
    proposals.push_back({{{"threads"}, std::to_string(threads)}, {{"replicas"}, std::to_string(replicas)}});
  }
  return proposals;
}

/// Writing a size declares rows independent, so they must be known to be. A model.py may get lists of requests without.
auto has_independent_rows(const Loaded& model) -> bool {
  return model.batching.on &&
         (model.spec.batching.mode == BatchingSpec::Mode::declared || model.spec.file.format != Format::python_model);
}

auto batches_of(std::size_t rows) -> Setting { return {{"batching", "max_batch_size"}, std::to_string(rows)}; }

auto delay_of(Duration delay) -> Setting {
  return {{"batching", "max_delay"}, delay == Duration::zero() ? "0ms" : absl::FormatDuration(absl::FromChrono(delay))};
}

auto delays(const Situation& now) -> Proposals {
  const BatchingSpec& batching = now.best.spec.batching;
  if (!has_independent_rows(now.best) || batching.max_delay == Duration::zero()) return {};
  return std::vector<Settings>{Settings{batches_of(batching.max_rows), delay_of({})}};
}

auto batch_sizes(const Situation& now) -> Proposals {
  if (!now.best.batching.on)
    return invalid("batch sizes were not tried. Batching is off: {}", now.best.batching.reason);
  if (!has_independent_rows(now.best)) return invalid("batch sizes were not tried, since rows may affect each other");
  if (now.options.rules.concurrency == 1) return {};

  const BatchingSpec& batching = now.best.spec.batching;
  const bool has_rows = !now.inputs.empty() && !now.inputs.front().tensor.shape.empty();
  const auto rows = static_cast<std::size_t>(has_rows ? now.inputs.front().tensor.shape.front() : 1);
  const std::size_t all_in_flight = rows * now.options.rules.concurrency;
  std::vector<Settings> proposals;
  // Any size that holds all the rows in flight behaves alike.
  for (std::size_t size = smallest_batch; size <= largest_batch && size < 2 * all_in_flight; size *= 2) {
    const bool is_as_now = !now.best.batching.is_on_probation() &&
                           std::min(size, all_in_flight) == std::min(batching.max_rows, all_in_flight);
    if (size < 2 * rows || is_as_now) continue;
    Settings& proposal = proposals.emplace_back(Settings{batches_of(size)});
    if (batching.max_delay > Duration::zero()) proposal.push_back(delay_of(batching.max_delay));
  }
  proposals.push_back({{{"batching"}, "off"}});
  return proposals;
}

}  // namespace

auto topics() -> std::span<const Topic> {
  static constexpr std::array all{
      Topic{Aspect::engine, engines},        Topic{Aspect::shape, shapes},    Topic{Aspect::precision, precisions},
      Topic{Aspect::cores, shares_of_cores}, Topic{Aspect::batching, delays}, Topic{Aspect::batching, batch_sizes},
  };
  return all;
}

}  // namespace portico::tuning
