// A model's configuration is what its file says, if it has one, completed from the model as it was loaded.

#include <algorithm>
#include <chrono>
#include <limits>
#include <span>
#include <string>

#include <absl/strings/match.h>

#include "base/text.h"
#include "media/image_axes.h"
#include "protocols/kserve/calls/calls.h"

namespace portico::kserve {
namespace {

using wire::ModelConfig;
using Input = wire::ModelInput;

auto as_int32(std::integral auto count) -> std::int32_t {
  constexpr auto most = std::numeric_limits<std::int32_t>::max();
  return std::cmp_less(count, most) ? static_cast<std::int32_t>(count) : most;
}

auto wire_type(DType type) -> wire::DataType {
  wire::DataType named = wire::TYPE_STRING;
  if (type != DType::bytes) PORTICO_CHECK(wire::DataType_Parse(std::format("TYPE_{}", name_of(type)), &named));
  return named;
}

/// The declared one, or else a number of rows up to which every request fits the model. Clients take axis 0 for a batch
/// if, and only if, it is not 0.
auto max_batch_size(const ModelVersion& model) -> std::int64_t {
  if (model.row_axis != RowAxis::present) return 0;
  if (model.spec.declared.max_rows > 0) return model.spec.declared.max_rows;
  std::int64_t most = SizeRange::unbounded;
  for (const TensorSpec& input : model.default_signature().inputs) {
    if (input.shape && !input.shape->empty()) most = std::min(most, input.range_of(0).most);
  }
  return most == SizeRange::unbounded ? static_cast<std::int64_t>(model.spec.batching.max_rows) : most;
}

/// Finds or adds the tensor's entry, and fills in what it leaves out.
template <class Entry>
auto complete_tensor(google::protobuf::RepeatedPtrField<Entry>& entries, const TensorSpec& tensor,
                     std::span<const DeclaredTensor> declared, bool has_batches) -> Entry& {
  const auto found = std::ranges::find_if(entries, [&](const Entry& entry) { return entry.name() == tensor.name; });
  Entry& entry = found == entries.end() ? *entries.Add() : *found;
  entry.set_name(tensor.name);
  if (entry.data_type() == wire::TYPE_INVALID) entry.set_data_type(wire_type(tensor.type));
  if (entry.dims().empty()) {
    const Shape shape = tensor.shape.value_or(Shape(has_batches ? 2 : 1, any_size));
    entry.mutable_dims()->Add(shape.begin() + (has_batches && !shape.empty() ? 1 : 0), shape.end());
    // Where completion has added an axis, the model gets rows with none.
    const auto completed = std::ranges::find(declared, tensor.name, &DeclaredTensor::name);
    if (has_batches && completed != declared.end() && completed->model_shape) entry.mutable_reshape();
  }
  return entry;
}

/// A format describes the three axes of one picture: as the settings say, or else as a fixed number of channels shows.
auto picture_format(const TensorSpec& tensor, const Input& input) -> Input::Format {
  if (input.dims_size() != 3) return Input::FORMAT_NONE;
  if (tensor.layout.ends_with("CHW")) return Input::FORMAT_NCHW;
  if (tensor.layout.ends_with("HWC")) return Input::FORMAT_NHWC;
  const auto axes = find_image_axes(tensor, {});
  if (!axes || !axes->has_channel_axis) return Input::FORMAT_NONE;
  const bool is_planar = axes->layout == ImageLayout::nchw;
  if (input.dims(is_planar ? 0 : 2) == any_size) return Input::FORMAT_NONE;
  return is_planar ? Input::FORMAT_NCHW : Input::FORMAT_NHWC;
}

void complete_tensors(const ModelVersion& model, ModelConfig& config) {
  const Signature& signature = model.default_signature();
  const DeclaredInterface& declared = model.spec.declared;
  const bool has_batches = config.max_batch_size() > 0;
  const bool lists_inputs = !config.input().empty();
  for (const TensorSpec& tensor : signature.inputs) {
    Input& input = complete_tensor(*config.mutable_input(), tensor, declared.inputs, has_batches);
    if (tensor.optional) input.set_optional(true);
    if (!lists_inputs) input.set_format(picture_format(tensor, input));
  }
  for (const TensorSpec& tensor : signature.outputs) {
    complete_tensor(*config.mutable_output(), tensor, declared.outputs, has_batches);
  }
}

void complete_batching(const ModelVersion& model, ModelConfig& config) {
  if (!model.batching.current().on || config.max_batch_size() == 0) return;
  if (config.scheduling_choice_case() != ModelConfig::SCHEDULING_CHOICE_NOT_SET) return;
  const BatchingSpec& spec = model.spec.batching;
  auto& batching = *config.mutable_dynamic_batching();
  for (const std::size_t rows : spec.preferred_rows) batching.add_preferred_batch_size(as_int32(rows));
  batching.set_max_queue_delay_microseconds(std::chrono::floor<std::chrono::microseconds>(spec.max_delay).count());
}

/// The device is the one in use, since a flag outranks the file.
void complete_instances(const ModelSpec& spec, ModelConfig& config) {
  using Group = wire::ModelInstanceGroup;
  if (config.instance_group().empty() && spec.replicas) config.add_instance_group();
  for (Group& group : *config.mutable_instance_group()) {
    if (group.name().empty()) group.set_name(spec.name);
    if (group.count() == 0)
      group.set_count(config.instance_group_size() == 1 ? as_int32(spec.replicas.value_or(1)) : 1);
    if (spec.device.starts_with("cuda")) {
      group.set_kind(Group::KIND_GPU);
    } else {
      group.set_kind(absl::EqualsIgnoreCase(spec.device, "cpu") ? Group::KIND_CPU : Group::KIND_MODEL);
      group.clear_gpus();
    }
  }
}

}  // namespace

auto model_config(const Context& context, const wire::ModelConfigRequest& request)
    -> Result<wire::ModelConfigResponse> {
  PORTICO_ASSIGN(const ModelHandle model, context.catalog.find(request.name(), request.version()));
  const ModelSpec& spec = model->spec;
  wire::ModelConfigResponse reply;
  ModelConfig& config = *reply.mutable_config();
  if (!config.ParseFromString(spec.wire_config)) {
    return invalid("model {}: its configuration has a string that is not UTF-8; save the file as UTF-8",
                   quote(spec.name));
  }

  config.set_name(spec.name);
  if (config.platform().empty()) config.set_platform(spec.platform.empty() ? spec.engine : spec.platform);
  const bool is_ensemble = config.has_ensemble_scheduling();
  if (config.backend().empty() && !is_ensemble) config.set_backend(spec.engine);
  if (!spec.wire_config.empty() && !config.has_version_policy()) {
    config.mutable_version_policy()->mutable_latest()->set_num_versions(1);
  }
  if (config.default_model_filename().empty() && !is_ensemble) {
    config.set_default_model_filename(as_utf8(spec.file.path.filename().native()));
  }
  config.set_max_batch_size(as_int32(max_batch_size(*model)));
  complete_tensors(*model, config);
  complete_batching(*model, config);
  complete_instances(spec, config);
  if (model->default_signature().streams) config.mutable_model_transaction_policy()->set_decoupled(true);
  return reply;
}

}  // namespace portico::kserve
