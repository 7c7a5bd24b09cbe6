#include "repository/triton/scheduling.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <absl/strings/numbers.h>

#include "base/text.h"
#include "repository/triton/tensors.h"

namespace portico::triton {
namespace {

using Group = inference::ModelInstanceGroup;
using Mode = BatchingSpec::Mode;

/// What Triton gives a model that can take batches, if the config does not say.
constexpr std::size_t default_max_batch_size = 4;
constexpr int most_instances = 1024;

/// People write a huge number to mean no end, and the clock must still count it.
auto microseconds(std::uint64_t count) -> Duration {
  constexpr std::chrono::microseconds longest = std::chrono::years{1};
  return std::chrono::microseconds{std::min<std::uint64_t>(count, longest.count())};
}

auto rule_of(const inference::ModelQueuePolicy& policy) -> QueueRule {
  return {.max_size = policy.max_queue_size(),
          .timeout = microseconds(policy.default_timeout_microseconds()),
          .late_goes_last = policy.timeout_action() == inference::ModelQueuePolicy::DELAY};
}

auto read_queue(const inference::ModelDynamicBatching& given, const Key& key, ModelSpec& spec) -> Result<void> {
  QueueSpec& queue = spec.queue;
  queue.default_rule = rule_of(given.default_queue_policy());
  queue.priority_levels = given.priority_levels();
  if (queue.priority_levels == 0) {
    constexpr std::string_view reason = "there are no priority_levels";
    if (given.default_priority_level() != 0) spec.notes.push_back(key["default_priority_level"].has_no_effect(reason));
    if (!given.priority_queue_policy().empty()) {
      spec.notes.push_back(key["priority_queue_policy"].has_no_effect(reason));
    }
    return {};
  }

  const auto check_level = [&](std::uint64_t level, const Key& place) -> Result<void> {
    if (level >= 1 && level <= queue.priority_levels) return {};
    return place.invalid("expected a level from 1 to the priority_levels, {}, got {}", queue.priority_levels, level);
  };
  queue.default_priority = given.default_priority_level();
  PORTICO_TRY(check_level(queue.default_priority, key["default_priority_level"]));
  for (const auto& [level, policy] : in_order(given.priority_queue_policy())) {
    PORTICO_TRY(check_level(level, key["priority_queue_policy"].entry(std::to_string(level))));
    queue.rules[level] = rule_of(policy);
  }
  return {};
}

auto device_of(const Group& group) -> std::string {
  if (group.kind() != Group::KIND_GPU) return "cpu";
  return std::format("cuda:{}", group.gpus().empty() ? 0 : group.gpus(0));
}

auto check_group(const Group& group, const Key& key) -> Result<void> {
  if (!Group::Kind_IsValid(group.kind())) return key["kind"].invalid("expected KIND_CPU, KIND_GPU or KIND_AUTO");
  if (group.count() > most_instances) {
    return key["count"].invalid("expected at most {}, got {}", most_instances, group.count());
  }
  if (std::ranges::any_of(group.gpus(), [](int gpu) { return gpu < 0; })) {
    return key["gpus"].invalid("expected the GPUs' numbers, which start at 0");
  }
  return {};
}

}  // namespace

auto read_batching(const Config& config, ModelSpec& spec) -> Result<void> {
  BatchingSpec& batching = spec.batching;
  const int max_batch_size = config.message.max_batch_size();
  if (max_batch_size > 0) batching.max_rows = static_cast<std::size_t>(max_batch_size);
  if (max_batch_size == 1) batching.mode = Mode::off;
  if (!config.message.has_dynamic_batching()) return {};

  const inference::ModelDynamicBatching& given = config.message.dynamic_batching();
  const Key key = Key{config}["dynamic_batching"];
  for (const int size : given.preferred_batch_size()) {
    if (size < 1 || size > max_batch_size) {
      return key["preferred_batch_size"].invalid("expected sizes from 1 to the max_batch_size, {}, got {}",
                                                 max_batch_size, size);
    }
    batching.preferred_rows.push_back(static_cast<std::size_t>(size));
  }
  std::ranges::sort(batching.preferred_rows);

  // Without a max_batch_size, nobody has said that axis 0 holds rows, let alone independent ones.
  const Duration delay = microseconds(given.max_queue_delay_microseconds());
  if (max_batch_size > 1) {
    batching.mode = Mode::declared;
    batching.max_delay = delay;
  } else if (delay > Duration::zero() && leaves_rows_open(config)) {
    batching.max_rows = default_max_batch_size;
    batching.max_delay = delay;
  } else if (delay > Duration::zero()) {
    spec.notes.push_back(key["max_queue_delay_microseconds"].has_no_effect("max_batch_size is less than 2"));
  }
  return read_queue(given, key, spec);
}

auto read_instance_groups(const Config& config, ModelSpec& spec) -> Result<void> {
  const auto& groups = config.message.instance_group();
  const Key list = Key{config}["instance_group"];
  const auto serves_on_gpu = [](const Group& group) { return group.kind() == Group::KIND_GPU && !group.passive(); };
  if (const auto gpu = std::ranges::find_if(groups, serves_on_gpu); gpu != groups.end()) spec.device = device_of(*gpu);
  if (!groups.empty() && std::ranges::all_of(groups, &Group::passive)) {
    return list.refuse("a model whose instances are all passive", "remove 'passive' from a group");
  }

  int instances = 0;
  bool is_counted = false;
  for (int index = 0; const Group& group : groups) {
    const Key key = list[index++];
    PORTICO_TRY(check_group(group, key));
    if (group.passive() || device_of(group) != spec.device) {
      spec.notes.push_back(key.has_no_effect(group.passive() ? "it is passive" : "a model runs on one device"));
      continue;
    }
    if (group.kind() == Group::KIND_MODEL) spec.notes.push_back(key["kind"].has_no_effect("KIND_MODEL means the CPU"));
    if (group.kind() != Group::KIND_GPU && !group.gpus().empty()) {
      spec.notes.push_back(key["gpus"].has_no_effect("only KIND_GPU uses a GPU"));
    } else if (group.gpus_size() > 1) {
      spec.notes.push_back(key["gpus"][1].has_no_effect("a model runs on one device"));
    }
    instances += std::max(group.count(), 1);
    is_counted = is_counted || group.count() > 0;
  }
  if (is_counted) spec.replicas = static_cast<unsigned>(std::min(instances, most_instances));
  return {};
}

auto read_threads(std::string_view count, unsigned runs, const Key& key, ModelSpec& spec) -> Result<void> {
  constexpr int most = 4096;
  int threads = 0;
  if (!absl::SimpleAtoi(count, &threads) || threads > most) {
    return key.invalid("expected a number of threads up to {}, or 0 for the default, got {}", most, quote(count));
  }
  if (threads > 0) spec.threads = std::max(static_cast<unsigned>(threads) / runs, 1U);
  return {};
}

auto accelerators_of(const Config& config) -> std::vector<Accelerator> {
  const auto& lists = config.message.optimization().execution_accelerators();
  const Key key = Key{config}["optimization"]["execution_accelerators"];
  std::vector<Accelerator> all;
  for (int index = 0; const auto& entry : lists.cpu_execution_accelerator()) {
    all.push_back({entry, key["cpu_execution_accelerator"][index++], false});
  }
  for (int index = 0; const auto& entry : lists.gpu_execution_accelerator()) {
    all.push_back({entry, key["gpu_execution_accelerator"][index++], true});
  }
  return all;
}

}  // namespace portico::triton
