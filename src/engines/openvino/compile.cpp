#include "engines/openvino/compile.h"

#include <algorithm>
#include <ranges>
#include <string_view>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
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
    for (const std::size_t side : {1, 2}) {
      const auto pads = ov::as_type_ptr<ov::op::v0::Constant>(node->get_input_node_shared_ptr(side));
      if (!pads) continue;
      for (const auto [axis, pad] : std::views::enumerate(pads->cast_vector<std::int64_t>())) {
        if (pad >= 0 || (shape.rank().is_static() && shape[axis].is_static())) continue;
        return fail(Errc::unsupported,
                    "OpenVINO cannot safely crop a free axis with operator 'Pad'; export the model with fixed sizes, "
                    "or use an ONNX model with --engine onnxruntime");
      }
    }
  }
  return {};
}

auto precision_properties(Precision precision) -> ov::AnyMap {
  if (precision == Precision::bf16) return {ov::hint::inference_precision(ov::element::bf16)};
  // Otherwise OpenVINO picks BF16 where it can, and quantises activations beside compressed weights.
  return {ov::hint::inference_precision(ov::element::f32), ov::hint::execution_mode(ov::hint::ExecutionMode::ACCURACY)};
}

/// With no streams, requests take turns and compute on their callers' threads. With several, each request waits while
/// a stream's one thread computes; the streams share the weights.
///
/// There must never be exactly one stream, which OpenVINO also picks when it sees a single CPU. It then takes a short
/// cut that swallows errors, so that a failed request returns the outputs of the one before.
auto compile_for_cpu(ov::Core& core, const std::shared_ptr<ov::Model>& model, const LoadOptions& options)
    -> ov::CompiledModel {
  const auto with_streams = [&](int streams) {
    auto properties = precision_properties(options.precision);
    properties.insert({ov::num_streams(streams), ov::inference_num_threads(std::max(streams, 1)),
                       ov::hint::enable_cpu_pinning(false), ov::hint::enable_hyper_threading(true)});
    return core.compile_model(model, "CPU", properties);
  };
  const unsigned streams = std::min(options.concurrency, std::get<1>(core.get_property("CPU", ov::range_for_streams)));
  if (streams > 1) {
    auto compiled = with_streams(static_cast<int>(streams));
    if (compiled.get_property(ov::num_streams).num > 1) return compiled;
  }
  return with_streams(0);
}

}  // namespace

auto runs_on_cpu(const LoadOptions& options) -> bool { return absl::EqualsIgnoreCase(options.device, "cpu"); }

auto compile(ov::Core& core, const std::shared_ptr<ov::Model>& model, const LoadOptions& options)
    -> Result<ov::CompiledModel> {
  PORTICO_TRY(make_strings_safe(*model));
  PORTICO_TRY(refuse_unsafe_crops(*model));
  if (runs_on_cpu(options)) return compile_for_cpu(core, model, options);
  return core.compile_model(model, absl::AsciiStrToUpper(options.device), precision_properties(options.precision));
}

}  // namespace portico::vino
