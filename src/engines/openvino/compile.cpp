#include "engines/openvino/compile.h"

#include <algorithm>
#include <cstdint>
#include <format>
#include <map>
#include <ranges>
#include <string_view>
#include <vector>

#include <absl/strings/ascii.h>
#include <openvino/op/constant.hpp>

#include "backend/graph_review.h"
#include "base/text.h"

namespace portico::vino {
namespace {

/// Some operators copy string objects as if they were plain bytes, and the process dies when both copies are freed.
auto make_strings_safe(ov::Model& model) -> Result<void> {
  constexpr std::string_view safe =
      "Concat Constant Gather Parameter Reshape Result Squeeze StringTensorPack Transpose Unsqueeze";
  for (const auto& node : model.get_ordered_ops()) {
    if (node->get_output_size() == 0 || node->get_output_element_type(0) != ov::element::string) continue;
    const std::string_view kind = node->get_type_name();
    if (kind == "Identity") {
      node->output(0).replace(node->input_value(0));
    } else if (!lists(safe, kind)) {
      return fail(Errc::unsupported,
                  "OpenVINO cannot run operator {} on strings; use an ONNX model with --engine onnxruntime",
                  quote(kind));
    }
  }
  return {};
}

/// A `Pad` that crops more than its axis holds writes out of bounds, and on a free axis a request decides that.
auto refuse_unsafe_crops(const ov::Model& model) -> Result<void> {
  for (const auto& node : model.get_ordered_ops()) {
    if (std::string_view{node->get_type_name()} != "Pad") continue;
    const ov::PartialShape shape = node->get_input_partial_shape(0);
    std::map<std::int64_t, std::int64_t> cropped;  // By axis.
    for (const std::size_t side : {1, 2}) {
      const auto pads = ov::as_type_ptr<ov::op::v0::Constant>(node->get_input_node_shared_ptr(side));
      if (!pads) continue;
      for (const auto [axis, pad] : std::views::enumerate(pads->cast_vector<std::int64_t>())) {
        if (pad < 0) cropped[axis] -= pad;
      }
    }
    for (const auto& [axis, count] : cropped) {
      if (shape.rank().is_dynamic() || shape[axis].is_dynamic()) {
        return fail(Errc::unsupported,
                    "OpenVINO cannot safely crop a free axis with operator 'Pad'; export the model with fixed sizes, "
                    "or use an ONNX model with --engine onnxruntime");
      }
      if (const std::int64_t size = shape[axis].get_length(); count > size) {
        return invalid("the model's Pad operator cannot crop {} elements from an axis of {}", count, size);
      }
    }
  }
  return {};
}

/// The owner's properties, and ours where those are silent.
auto properties_for(const LoadOptions& options) -> ov::AnyMap {
  ov::AnyMap properties{options.properties.begin(), options.properties.end()};
  if (options.precision == Precision::bf16) {
    properties.insert(ov::hint::inference_precision(ov::element::bf16));
  } else if (!properties.contains(ov::hint::inference_precision.name())) {
    // Otherwise OpenVINO picks BF16 where it can, and quantises activations beside compressed weights.
    properties.insert(
        {ov::hint::inference_precision(ov::element::f32), ov::hint::execution_mode(ov::hint::ExecutionMode::ACCURACY)});
  }
  return properties;
}

/// With no streams, requests take turns and compute on their callers' threads. Otherwise each request waits while a
/// stream's threads compute; the streams share the weights.
///
/// There must never be one stream of one thread, which OpenVINO also picks when it sees a single CPU. It then takes a
/// short cut that swallows errors, so that a failed request returns the outputs of the one before.
auto build_for_cpu(ov::AnyMap properties, const auto& build) -> ov::CompiledModel {
  if (properties.contains(ov::num_streams.name())) {
    ov::CompiledModel compiled = build(properties);
    if (compiled.get_property(ov::inference_num_threads) > 1) return compiled;
  }
  properties[ov::num_streams.name()] = ov::streams::Num{0};
  properties[ov::inference_num_threads.name()] = 1;
  return build(properties);
}

}  // namespace

auto find_device(const ov::Core& core, std::string_view name) -> Result<std::string> {
  std::string device = absl::AsciiStrToUpper(name);
  if (device == "CPU") return device;
  if (device.starts_with("CUDA")) {
    return invalid(
        "OpenVINO cannot use the device {}, which takes ONNX models on the engine onnxruntime; choose that "
        "engine, or start with --device cpu",
        quote(name));
  }
  const auto kind_of = [](std::string_view full) { return full.substr(0, full.find_first_of(":.(")); };
  const auto present = core.get_available_devices();
  if (lists("AUTO BATCH HETERO MULTI", kind_of(device))) {
    if (present != std::vector<std::string>{"CPU"}) return device;
    if (device == "AUTO" || device.contains("CPU")) return "CPU";
  } else if (std::ranges::contains(present, kind_of(device), kind_of)) {
    return device;
  }
  return invalid("OpenVINO finds no device {}, only {}; to run every model on the CPU, start with --device cpu",
                 quote(name), quote_all(present));
}

auto runs_on_cpu(const LoadOptions& options) -> bool { return options.device == "CPU"; }

auto drop_foreign_properties(LoadOptions& options) -> std::vector<std::string> {
  constexpr std::string_view for_choosing_devices =
      "ALLOW_AUTO_BATCHING AUTO_BATCH_TIMEOUT DEVICE_BIND_BUFFER DEVICE_PROPERTIES ENABLE_RUNTIME_FALLBACK "
      "ENABLE_STARTUP_FALLBACK MODEL_PRIORITY MULTI_DEVICE_PRIORITIES SCHEDULE_POLICY";
  if (!runs_on_cpu(options)) return {};
  std::vector<std::string> notes;
  std::erase_if(options.properties, [&](const auto& property) {
    const auto& [key, value] = property;
    const bool is_foreign = key.starts_with("GPU_") || key.starts_with("NPU_") || lists(for_choosing_devices, key) ||
                            value == "CUMULATIVE_THROUGHPUT";
    if (is_foreign) notes.push_back(std::format("the property {} has no effect on the CPU", quote(key)));
    return is_foreign;
  });
  return notes;
}

auto cpu_properties(const ov::Core& core, const LoadOptions& options) -> ov::AnyMap {
  auto properties = properties_for(options);
  properties.insert({ov::hint::enable_cpu_pinning(false), ov::hint::enable_hyper_threading(true)});

  const unsigned streams = std::min(options.concurrency, std::get<1>(core.get_property("CPU", ov::range_for_streams)));
  const auto threads = static_cast<int>(streams * options.threads);
  if (threads > 1 || properties.contains(ov::num_streams.name()) ||
      properties.contains(ov::inference_num_threads.name())) {
    properties.insert({ov::num_streams(static_cast<int>(streams)), ov::inference_num_threads(threads)});
  }
  return properties;
}

auto compile(ov::Core core, const std::shared_ptr<ov::Model>& model, const LoadOptions& options)
    -> Result<ov::CompiledModel> {
  PORTICO_TRY(make_strings_safe(*model));
  PORTICO_TRY(refuse_unsafe_crops(*model));
  if (!runs_on_cpu(options)) return core.compile_model(model, options.device, properties_for(options));
  return build_for_cpu(cpu_properties(core, options),
                       [&](const ov::AnyMap& properties) { return core.compile_model(model, "CPU", properties); });
}

auto import_for_cpu(ov::Core core, const ov::Tensor& exported, const LoadOptions& options) -> ov::CompiledModel {
  return build_for_cpu(cpu_properties(core, options),
                       [&](const ov::AnyMap& properties) { return core.import_model(exported, "CPU", properties); });
}

}  // namespace portico::vino
