#include "repository/triton/gaps.h"

#include <array>
#include <span>
#include <string_view>

namespace portico::triton {
namespace {

struct Refusal {
  std::string_view path;
  std::string_view feature;
  std::string_view remedy;
};

constexpr auto refusals = std::to_array<Refusal>({
    {"sequence_batching", "sequence batching", "export the model with its state as inputs and outputs"},
    {"model_repository_agents.agents", "repository agents", "check or unpack the files beforehand, and remove this"},
    {"model_operations.op_library_filename", "custom operator libraries", "export the model with standard operators"},
    {"batch_input", "batch inputs", "declare them as inputs that clients send"},
    {"batch_output", "batch outputs", "declare them as outputs, with max_batch_size: 0"},
    {"input.is_shape_tensor", "shape tensors", "declare it as a plain input"},
    {"output.is_shape_tensor", "shape tensors", "declare it as a plain output"},
    {"input.is_non_linear_format_io", "non-linear formats", "send it in row-major order, and remove this"},
    {"output.is_non_linear_format_io", "non-linear formats", "read it in row-major order, and remove this"},
});

constexpr auto python_features = std::to_array<Refusal>({
    {"model_transaction_policy.decoupled", "decoupled models of this kind", "only the backend python can stream"},
    {"input.allow_ragged_batch", "ragged batches", "declare the model's own shapes, with max_batch_size: 0"},
});

auto refuse_any(const Config& config, std::span<const Refusal> features) -> Result<void> {
  for (const auto& [path, feature, remedy] : features) {
    if (const auto keys = settings_at(config, path); !keys.empty()) return keys.front().refuse(feature, remedy);
  }
  return {};
}

struct IdleSetting {
  std::string_view path;
  std::string_view reason;
};

constexpr auto idle_settings = std::to_array<IdleSetting>({
    {"cc_model_filenames", "every device runs the default file"},
    {"instance_group.host_policy"},
    {"instance_group.profile"},
    {"instance_group.rate_limiter", "models take turns on the cores"},
    {"instance_group.secondary_devices"},
    {"metric_tags"},
    {"model_metrics"},
    {"optimization.cuda"},
    {"optimization.eager_batching"},
    {"optimization.gather_kernel_buffer_threshold"},
    {"optimization.graph", "graphs are always optimised in full"},
    {"optimization.input_pinned_memory"},
    {"optimization.output_pinned_memory"},
    {"optimization.priority", "models take turns on the cores"},
    {"response_cache.enable", "every request runs"},
});

}  // namespace

auto refuse_unsupported(const Config& config) -> Result<void> { return refuse_any(config, refusals); }

auto refuse_python_features(const Config& config) -> Result<void> { return refuse_any(config, python_features); }

auto note_idle_settings(const Config& config) -> std::vector<std::string> {
  std::vector<std::string> notes;
  for (const auto& [path, reason] : idle_settings) {
    for (const Key& key : settings_at(config, path)) notes.push_back(key.has_no_effect(reason));
  }
  return notes;
}

}  // namespace portico::triton
